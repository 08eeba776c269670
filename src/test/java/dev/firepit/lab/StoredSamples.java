package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.UUID;

/** One of each thing that a data folder keeps: a suspended sandbox, a checkpoint, a template and a secret. */
public record StoredSamples(String sandbox, int pid, String checkpoint, String secret) {
    private static final String NAME = "keepsake";
    private static final String READ = "cat /dev/shm/word ~/word";

    /** Creates the samples on a server, which must be able to reach the {@link Internet}. */
    public static StoredSamples create(LabClient api) {
        String secret = UUID.randomUUID().toString();
        api.putJson("/secrets/" + NAME, Map.of("value", secret, "hosts", List.of("a.test")))
                .expect(200);
        LabSandbox sandbox =
                api.create(Map.of("network", Map.of("allow", List.of("a.test"), "secrets", List.of(NAME))));
        int pid = sandbox.start("sleep", "100000");

        write(sandbox, "template");
        String promoted = sandbox.checkpoint(Map.of());
        LabBuild.start(api, Map.of("template", NAME, "checkpoint", promoted)).awaitReady();
        api.delete("/checkpoints/" + promoted).expect(204);
        write(sandbox, "checkpoint");
        String checkpoint = sandbox.checkpoint(Map.of());
        write(sandbox, "sandbox");
        sandbox.suspend();
        return new StoredSamples(sandbox.id(), pid, checkpoint, secret);
    }

    private static void write(LabSandbox sandbox, String word) {
        sandbox.sh("echo %s | tee /dev/shm/word >~/word".formatted(word));
    }

    /** Asserts that each sample still works. This resumes the sandbox. */
    public void assertIntact(LabClient api, Internet internet) {
        LabSandbox resumed = api.sandbox(sandbox);
        assertThat(resumed.state()).isEqualTo("suspended");
        resumed.resume();
        assertHolds(resumed, "sandbox");

        internet.takeEvents();
        resumed.run("curl", "--silent", "--fail", "https://a.test/");
        assertThat(internet.takeEvents("http"))
                .extracting(request -> request.at("/headers/authorization").asText())
                .containsExactly("Bearer " + secret);

        try (var copy = api.create(Map.of("checkpoint", checkpoint))) {
            assertHolds(copy, "checkpoint");
        }
        try (var copy = api.create(Map.of("template", NAME))) {
            assertHolds(copy, "template");
        }
    }

    private void assertHolds(LabSandbox holder, String word) {
        assertThat(holder.sh("%s /proc/%d/comm".formatted(READ, pid)).lines()).containsExactly(word, word, "sleep");
    }

    public void delete(LabClient api) {
        api.sandbox(sandbox).close();
        api.delete("/templates/" + NAME).expect(204);
        api.delete("/checkpoints/" + checkpoint).expect(204);
        api.delete("/secrets/" + NAME).expect(204);
    }
}
