package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabFleet.awaitStored;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.FleetServices;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.OpenStreams;
import dev.firepit.lab.OutputFlood;
import dev.firepit.lab.ProcessRpc;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/** Tests that a fleet behaves as one server, whichever host a client talks to. */
class FleetIT extends FleetCase {
    private static final Map<String, Object> E2B_FLOOD =
            Map.of("process", Map.of("cmd", "sh", "args", OutputFlood.ARGV.subList(1, 3)));

    @Test
    void hostsListEachOtherAndShareOneAuthority() {
        assertThat(LabClient.parse(birch.server()
                                .cli("host", "ls", "--json")
                                .succeeded()
                                .stdout())
                        .findValuesAsText("name"))
                .containsExactlyInAnyOrder("ash", "birch", "cedar");
        assertThat(cedar.seenBy(ash).path("memoryMib").asLong()).isPositive();
        assertThat(fleet.hosts().stream()
                        .map(host -> host.api()
                                .get("/server")
                                .expect(200)
                                .json()
                                .path("authority")
                                .asText())
                        .distinct())
                .singleElement()
                .asString()
                .contains("BEGIN CERTIFICATE");
    }

    @Test
    void tenantsKeysQuotasAndSecretsHoldOnEveryHost(Internet internet) {
        try (var tenant = LabTenant.make(ash.api(), Map.of("sandboxes", 1))) {
            JsonNode key = tenant.newKey(Map.of("name", "second", "scope", "admin"));
            LabClient atBirch = birch.api().withKey(key.path("key").asText());
            LabClient atCedar = cedar.api().withKey(atBirch.key());
            String secret = UUID.randomUUID().toString();
            atBirch.putJson("/secrets/token", Map.of("value", secret, "hosts", List.of("a.test")))
                    .expect(200);

            var network = Map.of("allow", List.of("a.test"), "secrets", List.of("token"));
            LabSandbox sandbox = fleet.createOn(cedar, atBirch, Map.of("network", network));
            sandbox.run("curl", "--silent", "--fail", "https://a.test/");
            assertThat(internet.takeEvents("http"))
                    .extracting(request -> request.at("/headers/authorization").asText())
                    .containsExactly("Bearer " + secret);
            tenant.api().post("/sandboxes", Map.of()).problem(429, "quota_exceeded");
            ash.api().get(sandbox.path("")).problem(404, "sandbox_not_found");

            tenant.api().delete("/keys/" + key.path("id").asText()).expect(204);
            atBirch.get(sandbox.path("")).expect(401);
            atCedar.get(sandbox.path("")).expect(401);
        }
    }

    @Test
    void aSandboxAnswersThroughAnyHostAndResumesOnAnotherWithItsProcessesAndTokens() throws IOException {
        try (LabSandbox sandbox = fleet.createOn(ash, birch.api(), Map.of())) {
            var recorder = StateRecorder.start(sandbox);
            assertThat(cedar.reach(recorder).append("one")).isEqualTo("one");
            byte[] file = new byte[1 << 20];
            new Random(1).nextBytes(file);
            sandbox.upload("/home/user/file", file);
            int site = sandbox.start("python3", "-c", Files.readString(Internet.resource("guest/site.py")));
            try (var output = EventReader.get(sandbox, "/processes/" + site + "/output")) {
                output.untilPrinted("stdout", "listening");
            }
            String token = birch.api()
                    .get(sandbox.path("/ports/8000"))
                    .expect(200)
                    .json()
                    .path("token")
                    .asText();
            assertThat(visit(cedar, sandbox, token)).startsWith("HTTP/1.1 200").contains("Set-Cookie: a=b");
            assertThat(visit(cedar, sandbox, "wrong")).startsWith("HTTP/1.1 403");
            assertThat(ash.server().vmms()).hasSize(1);

            sandbox.suspend();
            awaitStored(cedar.api(), sandbox.path(""));
            LabFleet.setDraining(birch, ash, true);
            eventually().until(() -> fleet.ownerOf(sandbox) != ash);
            ash.reach(sandbox).resume();

            assertThat(ash.server().vmms()).isEmpty();
            assertThat(fleet.ownerOf(sandbox).server().vmms()).hasSize(1);
            ash.reach(recorder).assertHolds("one");
            assertThat(ash.reach(sandbox).download("/home/user/file")).isEqualTo(file);
            assertThat(visit(ash, sandbox, token)).startsWith("HTTP/1.1 200");
        }
    }

    @Test
    void aStreamThatIsCutOnItsOwnerIsCutThroughAnotherHostToo() throws Exception {
        try (LabSandbox sandbox = fleet.createOn(ash, birch.api(), Map.of());
                var streams = new OpenStreams(sandbox)) {
            streams.openAll();
            sandbox.delete();
            streams.assertAllBroke();
        }
    }

    /** Requests the sandbox's port through a host, and returns the response with its headers. */
    private static String visit(LabHost through, LabSandbox sandbox, String token) {
        return CommandResult.of(
                        "curl",
                        "-sSi",
                        "-H",
                        "Host: 8000-" + sandbox.id() + ".localhost",
                        "-H",
                        "Firepit-Port-Token: " + token,
                        through.server().url().toString())
                .succeeded()
                .stdout();
    }

    /** To the sandbox's host, a client that is killed looks the same as a restart of the host in between. */
    @Test
    void aCommandWaitsForAnExecThatWasCutOffAtAnotherHost() throws IOException {
        LabSandbox sandbox = birch.reach(fleet.createOn(birch));
        String script = "echo $$; until [ -e go ]; do sleep 0.2; done; " + OutputFlood.printing(OutputFlood.BYTES);
        Process client = ash.server()
                .command("exec", "-n", sandbox.id(), "sh", "-c", script)
                .start();
        String pid;
        try {
            pid = client.inputReader().readLine();
        } finally {
            client.destroyForcibly().onExit().join();
        }
        sandbox.run("touch", "go");
        new OutputFlood(sandbox, sandbox.start("sh", "-c", OutputFlood.printing(2 * OutputFlood.BYTES))).awaitExit();

        try (var events = EventReader.get(sandbox, "/processes/" + pid + "/output?offset=" + (pid.length() + 1))) {
            events.until("exit");
            OutputFlood.assertPrinted(events.bytes("stdout"), OutputFlood.BYTES);
        }
    }

    @Test
    void anE2bClientGoesOnWhereARestartOfItsRelayCutTheStream() {
        LabSandbox sandbox = birch.reach(fleet.createOn(birch));
        OutputFlood flood;
        try (var started = new ProcessRpc(ash.server(), sandbox, "Start", E2B_FLOOD)) {
            flood = new OutputFlood(
                    sandbox, started.next().at("/event/start/pid").asInt());
            started.next();
            ash.server().stop();
        }
        flood.release();

        try (var again = ProcessRpc.connect(cedar.server(), sandbox, flood.pid())) {
            assertThat(again.finish().has("error")).isFalse();
            // What was sent just before the cut may come twice.
            String output = new String(again.stdout(), US_ASCII).replaceFirst("^" + OutputFlood.READY, "");
            OutputFlood.assertPrinted(output.getBytes(US_ASCII), OutputFlood.BYTES);
        }
    }

    @Test
    void outputThatWasOnItsWayThroughAKilledRelayIsSentAgain() {
        LabSandbox sandbox = birch.reach(fleet.createOn(birch));
        String script = "n=100000; until [ -e end ]; do echo $((n += 1)); done";
        var start = Map.of("process", Map.of("cmd", "sh", "args", List.of("-c", script)));
        int pid;
        String before;
        try (var started = new ProcessRpc(ash.server(), sandbox, "Start", start)) {
            pid = started.next().at("/event/start/pid").asInt();
            started.next();
            var killed = CompletableFuture.runAsync(ash.server()::kill);
            assertThatThrownBy(started::finish).isInstanceOf(UncheckedIOException.class);
            killed.join();
            before = new String(started.stdout(), US_ASCII);
        }

        try (var again = ProcessRpc.connect(cedar.server(), sandbox, pid)) {
            sandbox.run("touch", "end");
            assertThat(again.finish().has("error")).isFalse();
            int written =
                    new OutputFlood(sandbox, pid).get().path("outputBytes").asInt();
            assertThat(before.length() + again.stdout().length).isGreaterThanOrEqualTo(written);
        }
    }

    @Test
    void aCommandDoesNotWaitForAClientThatLeftARelayInMidFlow() {
        LabSandbox sandbox = birch.reach(fleet.createOn(birch));
        var start = Map.of(
                "process", Map.of("cmd", "sh", "args", List.of("-c", OutputFlood.printing(10 * OutputFlood.BYTES))));
        OutputFlood flood;
        try (var started = new ProcessRpc(ash.server(), sandbox, "Start", start)) {
            flood = new OutputFlood(
                    sandbox, started.next().at("/event/start/pid").asInt());
            started.next();
        }

        // This is well within the three minutes that a waiting command would take.
        eventually().atMost(Duration.ofMinutes(2)).until(() -> flood.get().has("exitCode"));
    }

    @Test
    void aHostWithAnotherMasterKeyIsRefused() throws IOException {
        Path otherKey = FleetServices.newMasterKey();
        try (var stranger = LabServer.unstarted(fleet.services().env("stranger"))) {
            stranger.set("FIREPIT_MASTER_KEY_FILE", otherKey.toString());
            CommandResult refused = stranger.cli("serve");
            assertThat(refused.exitCode()).as("%s", refused).isEqualTo(1);
            assertThat(refused.stderr()).contains("master key");
            assertThat(ash.api().items("/hosts")).hasSize(3);
        } finally {
            Files.delete(otherKey);
        }
    }

    /** One failure of each kind, on the fleet that is already running. The long tests of fleets have the rest. */
    @Nested
    class Failures {
        @Test
        void aDrainUnderLoadFailsNoCallAndLosesNoWrite() {
            LabFleet.setDraining(ash, birch, true);
            LabFleet.setDraining(ash, cedar, true);
            var busy = StateRecorder.start(birch.api().create());
            LabSandbox alsoBusy = ash.api().create();
            var paused = StateRecorder.start(cedar.api().create());
            busy.append("busy");
            paused.append("paused");
            String checkpoint = paused.sandbox().checkpoint(Map.of());
            paused.sandbox().pause();
            fleet.restore();

            try (var passedOn = new SequenceWriter(busy.sandbox());
                    var direct = new SequenceWriter(alsoBusy)) {
                passedOn.awaitWrite();
                direct.awaitWrite();
                cedar.server().cli("host", "drain", "ash").succeeded();
                passedOn.awaitWrite();
                direct.awaitWrite();
            }

            assertThat(ash.seenBy(birch).path("sandboxes").asInt(-1)).isZero();
            assertThat(ash.server().vmms()).isEmpty();
            ash.server().stop();
            busy.assertHolds("busy");
            assertThat(paused.sandbox().state()).isIn("paused", "suspended");
            paused.sandbox().resume();
            paused.assertHolds("paused");
            paused.in(birch.api().create(Map.of("checkpoint", checkpoint))).assertHolds("paused");
        }

        @Test
        void aKilledHostsSandboxIsLostAndResumesFromItsCheckpointAndTheHostDoesNotAdoptTheOldVm() {
            StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
            LabSandbox sandbox = recorder.sandbox();
            recorder.append("stored");
            awaitStored(birch.api(), "/checkpoints/" + sandbox.checkpoint(Map.of()));
            recorder.append("-later");
            ProcessHandle oldVm = ash.server().vmms().getFirst();

            ash.server().kill();
            tryExec(sandbox).problem(503, "host_unreachable");
            awaitLost(sandbox);
            assertThat(tryExec(sandbox)
                            .problem(409, "wrong_state")
                            .path("detail")
                            .asText())
                    .contains("lost");
            sandbox.resume();
            recorder.assertHolds("stored");
            recorder.append("-anew");
            assertThat(oldVm.isAlive()).isTrue();

            fleet.restore();
            eventually().until(() -> !oldVm.isAlive());
            assertThat(fleet.ownerOf(sandbox)).isNotSameAs(ash);
            ash.reach(recorder).assertHolds("stored-anew");
        }

        @Test
        void aRestartOfPostgresqlKillsNoSandbox() {
            StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
            recorder.append("before");

            fleet.services().postgres().restart();

            awaitRunning(recorder.sandbox());
            recorder.assertHolds("before");
            awaitStored(cedar.api(), "/checkpoints/" + recorder.sandbox().checkpoint(Map.of()));
        }

        @Test
        void aResumeThatNeedsTheBucketIsRefusedWhileThatIsAwayAndWorksAfterwards() {
            StateRecorder recorder = storedByAsh();
            moveOffAsh(recorder.sandbox());

            fleet.services().s3().stop();
            birch.api().post(recorder.sandbox().path("/resume")).problem(503, "bucket_unavailable");
            assertThat(recorder.sandbox().state()).isEqualTo("suspended");

            fleet.services().s3().restart();
            recorder.sandbox().resume();
            recorder.assertHolds("kept");
        }
    }
}
