package dev.firepit.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.FileInfo;
import dev.firepit.sandbox.Access;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** The tools that read, write and list a sandbox's files. */
final class FileTools {
    private static final int PAGE_BYTES = 32_000;
    private static final String RELATIVE = "A relative one starts where commands do.";
    private static final Parameter PATH = Parameter.text("path", "The file's path. " + RELATIVE);
    private static final Parameter FOLDER = Parameter.text(
                    "path", "The folder's path. " + RELATIVE + " Default: that place.")
            .optional();
    private static final Parameter OFFSET =
            Parameter.number("offset", 0, Integer.MAX_VALUE, "The byte to start at. Default: 0.");
    private static final Parameter CONTENT = Parameter.anyText("content", "The whole text of the file.");

    private FileTools() {}

    static List<Tool> all() {
        return List.of(
                new Tool(
                        "read_file",
                        Tool.Effect.READS,
                        "Reads a text file, %d bytes at a time, or shows a PNG, JPEG, GIF or WebP image."
                                .formatted(PAGE_BYTES),
                        List.of(Use.SANDBOX, PATH, OFFSET),
                        FileTools::read),
                new Tool(
                        "write_file",
                        Tool.Effect.CHANGES,
                        "Makes or replaces a text file, and makes its folders.",
                        List.of(Use.SANDBOX, PATH, CONTENT),
                        FileTools::write),
                new Tool(
                        "list_files",
                        Tool.Effect.READS,
                        "Lists a folder. The names of folders end in a slash.",
                        List.of(Use.SANDBOX, FOLDER),
                        FileTools::list));
    }

    private static void read(Use use) {
        String path = use.arguments().required(PATH);
        int offset = use.arguments().number(OFFSET).orElse(0);
        try (Access access = use.open();
                InputStream file = access.guest().files().read(access.user(Optional.empty()), place(access, path))) {
            file.skipNBytes(offset);
            byte[] page = file.readNBytes(PAGE_BYTES + 1);
            if (offset == 0 && Picture.typeOf(page).isPresent()) {
                byte[] whole = new SequenceInputStream(new ByteArrayInputStream(page), file)
                        .readNBytes(Picture.MOST_BYTES + 1);
                use.answer()
                        .show(Picture.of(whole)
                                .orElseThrow(() -> new FirepitException(
                                        ErrorCode.TOO_LARGE,
                                        "the image has over %d MiB; scale it down first"
                                                .formatted(Picture.MOST_BYTES >> 20))));
            } else {
                sayPage(use.answer(), page, offset);
            }
        } catch (EOFException e) {
            throw FirepitException.invalid("offset", "lies beyond the end of the file");
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + path, e);
        }
    }

    private static void sayPage(Answer answer, byte[] page, long offset) {
        int end = page.length > PAGE_BYTES ? Printout.characterStart(page, PAGE_BYTES, -1) : page.length;
        String text = new String(page, 0, end, UTF_8);
        if (text.indexOf('\0') >= 0) {
            throw FirepitException.invalid("path", "holds neither text nor an image; look into it with run_command");
        }
        answer.say(text.isEmpty() ? "[There is nothing to read.]" : text);
        if (end < page.length) {
            answer.say("[The file goes on. For the rest, call read_file with offset %d.]".formatted(offset + end));
        }
    }

    private static void write(Use use) {
        var content = new ByteArrayInputStream(use.arguments().required(CONTENT).getBytes(UTF_8));
        try (Access access = use.open()) {
            FileInfo file = access.guest()
                    .files()
                    .write(
                            access.user(Optional.empty()),
                            place(access, use.arguments().required(PATH)),
                            content,
                            OptionalInt.empty());
            use.answer().sayJson(Map.of("path", file.path(), "size", file.size()));
        }
    }

    private static void list(Use use) {
        try (Access access = use.open()) {
            List<FileInfo> files = access.guest()
                    .files()
                    .list(
                            access.user(Optional.empty()),
                            place(access, use.arguments().text(FOLDER).orElse(".")));
            use.answer()
                    .say(Listing.of(
                            files.stream()
                                    .map(file -> Listing.line(file.name(), file.type(), file.size()))
                                    .toList(),
                            false,
                            "[The folder is empty.]",
                            "search it with find or ls, by run_command"));
        }
    }

    /** The guest takes a relative path from the user's home, and a model expects what its commands see. */
    private static String place(Access access, String path) {
        if (path.equals("~") || path.startsWith("~/")) {
            return "." + path.substring(1);
        }
        String workdir = access.sandbox().defaults().workdir();
        return workdir == null || path.startsWith("/") ? path : workdir + "/" + path;
    }
}
