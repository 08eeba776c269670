package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.vm.agent.FileInfo;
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
    private static final ToolParameter PATH = ToolParameter.text("path", "The file's path. " + RELATIVE);
    private static final ToolParameter FOLDER = ToolParameter.text(
                    "path", "The folder's path. " + RELATIVE + " Default: that place.")
            .optional();
    private static final ToolParameter OFFSET =
            ToolParameter.number("offset", 0, Integer.MAX_VALUE, "The byte to start at. Default: 0.");
    private static final ToolParameter CONTENT = ToolParameter.anyText("content", "The whole text of the file.");

    private FileTools() {}

    static List<Tool> all() {
        return List.of(
                new Tool(
                        "read_file",
                        Tool.Effect.READS,
                        "Reads a text file, %d bytes at a time, or shows a PNG, JPEG, GIF or WebP image."
                                .formatted(PAGE_BYTES),
                        List.of(ToolCall.SANDBOX, PATH, OFFSET),
                        FileTools::read),
                new Tool(
                        "write_file",
                        Tool.Effect.CHANGES,
                        "Makes or replaces a text file, and makes its folders.",
                        List.of(ToolCall.SANDBOX, PATH, CONTENT),
                        FileTools::write),
                new Tool(
                        "list_files",
                        Tool.Effect.READS,
                        "Lists a folder. The names of folders end in a slash.",
                        List.of(ToolCall.SANDBOX, FOLDER),
                        FileTools::list));
    }

    private static void read(ToolCall call) {
        String path = call.arguments().required(PATH);
        int offset = call.arguments().number(OFFSET).orElse(0);
        try (SandboxAccess access = call.open();
                InputStream file =
                        access.guest().files().read(access.user(Optional.empty()), resolvePath(access, path))) {
            file.skipNBytes(offset);
            byte[] page = file.readNBytes(PAGE_BYTES + 1);
            if (offset == 0 && ImageContent.typeOf(page).isPresent()) {
                byte[] whole = new SequenceInputStream(new ByteArrayInputStream(page), file)
                        .readNBytes(ImageContent.MAX_BYTES + 1);
                call.result()
                        .addImage(ImageContent.of(whole)
                                .orElseThrow(() -> new FirepitException(
                                        ErrorCode.TOO_LARGE,
                                        "the image has over %d MiB; scale it down first"
                                                .formatted(ImageContent.MAX_BYTES >> 20))));
            } else {
                addPage(call.result(), page, offset);
            }
        } catch (EOFException e) {
            throw FirepitException.invalid("offset", "lies beyond the end of the file");
        } catch (IOException e) {
            throw FirepitException.couldNot("read " + path, e);
        }
    }

    private static void addPage(ToolResult result, byte[] page, long offset) {
        int end = page.length > PAGE_BYTES ? TruncatedOutput.characterStart(page, PAGE_BYTES, -1) : page.length;
        String text = new String(page, 0, end, UTF_8);
        if (text.indexOf('\0') >= 0) {
            throw FirepitException.invalid("path", "holds neither text nor an image; look into it with run_command");
        }
        result.addText(text.isEmpty() ? "[There is nothing to read.]" : text);
        if (end < page.length) {
            result.addText("[The file goes on. For the rest, call read_file with offset %d.]".formatted(offset + end));
        }
    }

    private static void write(ToolCall call) {
        var content =
                new ByteArrayInputStream(call.arguments().required(CONTENT).getBytes(UTF_8));
        try (SandboxAccess access = call.open()) {
            FileInfo file = access.files(Via.MCP)
                    .write(
                            access.user(Optional.empty()),
                            resolvePath(access, call.arguments().required(PATH)),
                            content,
                            OptionalInt.empty());
            call.result().addJson(Map.of("path", file.path(), "size", file.size()));
        }
    }

    private static void list(ToolCall call) {
        try (SandboxAccess access = call.open()) {
            List<FileInfo> files = access.guest()
                    .files()
                    .list(
                            access.user(Optional.empty()),
                            resolvePath(access, call.arguments().text(FOLDER).orElse(".")));
            call.result()
                    .addText(FileListing.of(
                            files.stream()
                                    .map(file -> FileListing.line(file.name(), file.type(), file.size()))
                                    .toList(),
                            false,
                            "[The folder is empty.]",
                            "search it with find or ls, by run_command"));
        }
    }

    /** The guest takes a relative path from the user's home, and a model expects what its commands see. */
    private static String resolvePath(SandboxAccess access, String path) {
        if (path.equals("~") || path.startsWith("~/")) {
            return "." + path.substring(1);
        }
        String workdir = access.sandbox().defaults().workdir();
        return workdir == null || path.startsWith("/") ? path : workdir + "/" + path;
    }
}
