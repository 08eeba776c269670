package dev.firepit.app.doctor;

import static dev.firepit.app.doctor.TrialSandbox.expect;
import static java.util.Objects.requireNonNull;

import dev.firepit.app.scratch.OriginServer;
import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.network.NewSecret;
import dev.firepit.http.api.network.SecretDocument;
import dev.firepit.http.api.process.ExecResult;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.sandbox.LifecycleResource.Children;
import dev.firepit.http.api.sandbox.LifecycleResource.NewCheckpoint;
import dev.firepit.http.api.sandbox.LifecycleResource.Rollback;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Tries each feature on the scratch server, in the order of these methods. Each one checks the result from inside the
 * guest, throws if that is wrong, and otherwise returns a sentence that says what was shown.
 */
final class FeatureTrials {
    private static final int FILE_MIB = 4;
    private static final String CHECKPOINT = "doctor";
    private static final String SECRET = "doctor";
    private static final String CURL = "curl --silent --show-error --max-time 120 --write-out ' %{http_code}' ";

    private final ScratchHost host;
    private @Nullable TrialSandbox sandbox;

    FeatureTrials(ScratchHost host) {
        this.host = host;
    }

    String create() {
        sandbox = TrialSandbox.create(host);
        return "a sandbox was created";
    }

    String commands() {
        ExecResult result = sandbox().exec("echo $((6 * 7)); echo \"$1\" >&2; exit 3", "two words");
        expect("a command's output", result.stdout().strip(), "42");
        expect("a command's error output", result.stderr().strip(), "two words");
        expect("a command's exit status", result.exitCode(), 3);
        sandbox().startProcess();
        return "a command's output and exit status came back";
    }

    String files() {
        var content = new byte[FILE_MIB << 20];
        new Random().nextBytes(content);
        String digest = HostFiles.sha256(content);
        String route = sandbox().route("files?path=/tmp/doctor");
        host.api().upload("PUT", route, BodyPublishers.ofByteArray(content));
        expect("the uploaded file's SHA-256", sandbox().run("sha256sum </tmp/doctor | cut -c 1-64"), digest);
        try (InputStream download = host.api().download(route)) {
            expect("the downloaded file's SHA-256", HostFiles.sha256(download.readAllBytes()), digest);
        } catch (IOException e) {
            throw FirepitException.couldNot("download a file", e);
        }
        return "%d MiB went in and came out unchanged".formatted(FILE_MIB);
    }

    String checkpoint() {
        sandbox().writeState("saved");
        host.api().post(sandbox().route("checkpoints"), new NewCheckpoint(null, CHECKPOINT, null));
        sandbox().writeState("changed");
        sandbox().expectState("the sandbox's", "changed");
        return "the sandbox kept running through a checkpoint";
    }

    String rollback() {
        host.api().post(sandbox().route("rollback"), new Rollback(CHECKPOINT, null, null));
        sandbox().expectState("the sandbox's", "saved");
        return "its disk, memory and processes went back to the checkpoint";
    }

    String fork() {
        sandbox().writeState("parent");
        Children children = host.api()
                .post(sandbox().route("fork"), new NoOptions(), Children.class)
                .document();
        var child = new TrialSandbox(host, children.items().getFirst().id());
        child.expectState("the child's", "parent");
        child.writeState("child");
        sandbox().expectState("the parent's", "parent");
        child.delete();
        return "a child had its parent's state, and its writes stayed its own";
    }

    String suspend() {
        sandbox().writeState("suspended");
        sandbox().change("suspend", "suspended");
        sandbox().change("resume", "running");
        sandbox().expectState("the resumed sandbox's", "suspended");
        return "the sandbox resumed with its disk, memory and processes";
    }

    String killedServer() {
        sandbox().writeState("adopted");
        host.killServer();
        host.startServer();
        sandbox().expectState("the adopted sandbox's", "adopted");
        return "the sandbox kept running while its server was killed and started again";
    }

    String gateway() {
        String origin = OriginServer.NAME + ":" + host.origin().port();
        // The guest has a localhost of its own, so curl is told where to connect.
        String post =
                CURL + "--request POST --resolve \"$1:%s\" \"https://$1/\"".formatted(OriginServer.VIRTUAL_ADDRESS);
        expect("the status without a rule", status(sandbox().run(post, origin)), "403");
        expect(
                "the number of refused requests that arrived",
                host.origin().posts().size(),
                0);

        String value = Ids.next();
        host.api().put("/secrets/" + SECRET, NewSecret.bearer(value, List.of(origin)), SecretDocument.class);
        host.api()
                .post(
                        sandbox().route("network/add"),
                        new NetworkDocument(List.of(origin), null, null, List.of(SECRET), null, null));
        String reply = sandbox().run(post, origin).replace("\r\n", " ");
        boolean leaked = reply.contains(value);
        expect("whether the guest saw the secret", leaked, false);
        expect("the status with a rule (%s)".formatted(reply), status(reply), "200");
        expect(
                "whether the server got the secret",
                host.origin().posts().stream().anyMatch(head -> head.contains("Bearer " + value)),
                true);

        // The gateway answers the lookup of a refused name by itself, so no query leaves the host.
        expect("the status for another name", status(sandbox().run(CURL + "http://doctor.invalid/")), "403");
        return "it refused what no rule allows, and added a secret that the guest never saw";
    }

    String burst(int count) {
        List<Integer> all = IntStream.range(0, count).boxed().toList();
        List<TrialSandbox> made = Parallel.map(all, count, _ -> TrialSandbox.create(host));
        List<String> random = Parallel.map(made, count, each -> each.run("cat /proc/sys/kernel/random/uuid"));
        expect(
                "the number of different random values",
                random.stream().distinct().count(),
                (long) count);
        Parallel.forEach(made, count, TrialSandbox::delete);
        return "%d sandboxes were created at once, and each ran a command".formatted(count);
    }

    String delete() {
        sandbox().delete();
        expect(
                "the number of sandboxes that are left",
                host.api().getAll("/sandboxes", SandboxDocument.class).size(),
                0);
        return "every sandbox was deleted";
    }

    private TrialSandbox sandbox() {
        return requireNonNull(sandbox);
    }

    private static String status(String reply) {
        return reply.substring(reply.lastIndexOf(' ') + 1);
    }
}
