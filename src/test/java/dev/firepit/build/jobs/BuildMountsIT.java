package dev.firepit.build.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** What the mounts of a RUN keep between builds, and what they leave in no snapshot. */
@ExtendWith(Lab.class)
@Tag("long")
class BuildMountsIT {
    private static final int CHUNK = 4 << 20;

    @TempDir
    Path folder;

    private final Internet internet;
    private final LabServer server;

    BuildMountsIT(Internet internet) {
        this.internet = internet;
        server = internet.server();
    }

    private List<Path> snapshotsSince(List<Path> earlier) {
        var added = new ArrayList<>(server.stored("snapshots"));
        added.removeAll(earlier);
        return added;
    }

    /** The files directly in these folders whose raw bytes hold the text. */
    private static List<Path> filesHolding(String text, List<Path> folders) {
        return folders.stream()
                .flatMap(folder -> HostFiles.list(folder).stream())
                .filter(file -> Files.isRegularFile(file) && !file.endsWith("store.img") && holds(file, text))
                .toList();
    }

    private static boolean holds(Path file, String text) {
        try (var channel = FileChannel.open(file)) {
            var buffer = ByteBuffer.allocate(CHUNK + text.length());
            for (ByteRange range : HostFiles.dataRanges(file)) {
                for (long at = range.offset(); at < range.end(); at += CHUNK) {
                    buffer.clear().limit((int) Math.min(buffer.capacity(), range.end() - at));
                    channel.read(buffer, at);
                    if (new String(buffer.array(), 0, buffer.position(), ISO_8859_1).contains(text)) {
                        return true;
                    }
                }
            }
            return false;
        } catch (NoSuchFileException deletedMeanwhile) {
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void neitherASecretNorACacheEntersASnapshotAndTheCacheGoesWithItsTemplate() throws IOException {
        String base = "http://" + DockerfileCases.pushBase(internet);
        Path token = Files.writeString(folder.resolve("token"), DockerfileCases.TOKEN);
        List<Path> before = server.stored("snapshots");

        CommandResult built = server.cli(
                        "template",
                        "build",
                        "mounts",
                        DockerfileCases.folder("mounts").toString(),
                        "--build-arg=BASE=" + base,
                        "--build-secret=id=token,src=" + token)
                .succeeded();

        assertThat(built.stderr()).contains("| the token is ****\n").doesNotContain(DockerfileCases.TOKEN);
        List<Path> made = snapshotsSince(before);
        assertThat(made).anyMatch(snapshot -> Files.exists(snapshot.resolve("memory.img")));
        assertThat(filesHolding("400 0 20", made)).as("what a step kept").isNotEmpty();
        assertThat(filesHolding(DockerfileCases.TOKEN, made)).isEmpty();
        assertThat(filesHolding(DockerfileCases.TOKEN, List.of(server.dataDir())))
                .isEmpty();
        List<Path> cache = filesHolding("ONLY-IN-THE-CACHE", made);
        assertThat(cache).hasSize(1);
        assertThat(filesHolding("left-pad", List.of(cache.getFirst().getParent())))
                .isEmpty();

        // The booted snapshot goes only after a pool's window, which is too long to wait for.
        List<Path> steps = filesHolding("left-pad", made).stream()
                .filter(file -> !Files.exists(file.resolveSibling("memory.img")))
                .toList();
        assertThat(steps).isNotEmpty();
        server.cli("template", "rm", "mounts").succeeded();
        Deadlines.eventually()
                .until(() -> !Files.exists(cache.getFirst()) && steps.stream().noneMatch(Files::exists));
    }

    /** Runs a script in a step that has the cache at /c and that then fails, and returns the failure. */
    private static String withCache(LabClient api, String template, String script, boolean noCache) {
        String dockerfile =
                "FROM base\nUSER user\nRUN --mount=type=cache,target=/c,uid=1000 %s; exit 7".formatted(script);
        return LabBuild.start(api, Map.of("template", template, "dockerfile", dockerfile, "noCache", noCache))
                .awaitFailure();
    }

    @Test
    void aCacheLastsForItsTenantCountsTowardItsQuotaAndGoesWithItsLastTemplate() {
        try (var one = LabTenant.make(server.api());
                var other = LabTenant.make(server.api())) {
            withCache(one.api(), "first", "head -c 40M /dev/urandom >/c/large", false);
            Deadlines.eventually().until(() -> one.storedMib() >= 40);
            assertThat(withCache(one.api(), "second", "ls /c", false)).endsWith("its output ends:\nlarge");
            assertThat(withCache(other.api(), "first", "ls /c", false)).endsWith("it printed nothing");

            one.api().delete("/templates/first").expect(204);
            assertThat(withCache(one.api(), "second", "ls /c", false)).endsWith("its output ends:\nlarge");
            one.api().delete("/templates/second").expect(204);
            Deadlines.eventually().until(() -> one.storedMib() < 5);

            withCache(other.api(), "first", "touch /c/old", false);
            assertThat(withCache(other.api(), "first", "ls /c", true)).endsWith("it printed nothing");

            one.setQuota(Map.of("storedMib", 30));
            assertThat(withCache(one.api(), "third", "head -c 40M /dev/zero >/c/large; sync; sleep 600", false))
                    .contains("the tenant's quota is 30 MiB stored");
        }
    }

    @Test
    void onlyTheStepThatAsksForNoNetworkLacksItAndADownloadIsCheckedAndFollowed() throws IOException {
        DockerfileCases.publish("changing", "one".getBytes(UTF_8));
        String dockerfile = """
                FROM base
                RUN --network=none --mount=type=secret,id=GIT_AUTH_TOKEN.a.test \\
                    ! curl -sf http://a.test/offline && ! curl -sf http://%s/offline
                ADD https://a.test/store/changing /
                ADD https://a.test/team/app.git /private
                RUN curl -sSf http://a.test/online >/dev/null && cat /changing && exit 7
                """.formatted(Internet.SITE);
        var request = Map.of(
                "template",
                "network",
                "dockerfile",
                dockerfile,
                "network",
                Map.of("allow", List.of("a.test")),
                "buildSecrets",
                List.of(Map.of("id", "GIT_AUTH_TOKEN.a.test", "value", "the-real-token")));

        assertThat(LabBuild.start(server.api(), request).awaitFailure()).endsWith("its output ends:\none");
        assertThat(internet.takeRequests()).contains("GET a.test/online").noneMatch(line -> line.contains("offline"));

        DockerfileCases.publish("changing", "two".getBytes(UTF_8));
        assertThat(LabBuild.start(server.api(), request).awaitFailure()).endsWith("its output ends:\ntwo");

        String wrong = "FROM base\nADD --checksum=sha256:%s http://a.test/store/changing /".formatted("0".repeat(64));
        assertThat(LabBuild.start(server.api(), Map.of("template", "network", "dockerfile", wrong))
                        .awaitFailure())
                .contains("line 2", "the checksum of http://a.test/store/changing is 3fc4ccfe");
        server.cli("template", "rm", "network").succeeded();
        internet.takeEvents();
    }
}
