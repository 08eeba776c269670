package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabImage;
import dev.firepit.lab.LabTar;
import dev.firepit.lab.Registries;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * The build contexts in {@code dockerfiles/}, and what they need from the lab. Each checks its own result in its last
 * steps. They start from an image that has only BusyBox, whose name is their argument {@code BASE}.
 */
final class DockerfileCases {
    static final String TOKEN = "s3cret-of-this-build";

    /** A file capability of revision 2, which makes CAP_NET_BIND_SERVICE permitted and effective. */
    private static final String NET_BIND_SERVICE = "\1\0\0\2\0\4" + "\0".repeat(14);

    private DockerfileCases() {}

    static Path folder(String name) {
        return Internet.resource("dockerfiles/" + name);
    }

    /** Pushes the base image, and returns its name. */
    static String pushBase(Internet internet) {
        var capable = new TarArchiveEntry("capable/grep");
        capable.addPaxHeader("SCHILY.xattr.security.capability", NET_BIND_SERVICE);
        LabTar files = LabTar.busybox().add(capable, 0755, LabTar.busyboxProgram());
        return Registries.OPEN
                + internet.registries().push("cases", new LabImage("amd64", Map.of()).layer(files, "gzip"));
    }

    /** Puts up the files and the repository that the cases download, and returns the checksum of one file. */
    static String publishDownloads(Internet internet, Path scratch) throws IOException {
        byte[] tool = "tool\n".getBytes(UTF_8);
        publish("tool.txt", tool);
        publish("files.tar.gz", new LabTar().file("inner/file", "unpacked").packed("gzip"));
        Files.writeString(Files.createDirectories(scratch.resolve("docs")).resolve("page"), "page\n");
        git(scratch, "init", "--initial-branch=added");
        git(scratch, "add", ".");
        git(scratch, "commit", "--message=Add a page");
        git(scratch, "tag", "--annotate", "--message=The first", "v1");
        git(scratch, "push", "--force", internet.publicRepository().toString(), "added", "v1");
        return LabImage.digest(tool);
    }

    /** Makes the content available at {@code http://a.test/store/NAME}. */
    static void publish(String name, byte[] content) {
        var curl = new ProcessBuilder(
                "curl", "-sSf", "-XPUT", "--data-binary", "@-", "http://" + Internet.SITE + "/store/" + name);
        CommandResult.of(curl, content, Deadlines.STEP).succeeded();
    }

    static String git(Path folder, String... arguments) {
        var start = List.of("git", "-C", folder.toString(), "-c", "user.name=lab", "-c", "user.email=lab@a.test");
        return CommandResult.of(
                        Stream.concat(start.stream(), Stream.of(arguments)).toArray(String[]::new))
                .succeeded()
                .stdout()
                .strip();
    }
}
