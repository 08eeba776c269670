package dev.firepit.http.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Installed;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Has schemathesis send requests from the OpenAPI document, good and bad, and check the replies against it. */
@ExtendWith(Lab.class)
@Tag("heavy")
class SchemaIT {
    private static final String PROGRAM = Installed.path("FIREPIT_TEST_SCHEMATHESIS");
    private static final String SEED = System.getenv().getOrDefault("FIREPIT_TEST_SEED", "1");
    private static final int EXAMPLES = Integer.parseInt(System.getenv().getOrDefault("FIREPIT_TEST_EXAMPLES", "5"));

    /** It tries each bound of each field, which is most of the requests. */
    private static final int EXAMPLES_TO_COVER_BOUNDS = 20;

    /** schemathesis reads every reply to its end, and these have none. */
    private static final String ENDLESS = "followEvents|followEgress|watchFolder";

    /** These would take the one sandbox from the calls that follow, or boot kernels. */
    private static final String DISRUPTIVE =
            "(delete|update|pause|suspend|rollBack|resize|fork|diff)Sandbox|createCheckpoint";

    @TempDir
    Path folder;

    @BeforeEach
    void requireTheProgram() {}

    @Test
    void aTenantsRoutesAnswerByTheDocument(SpareServer spare) throws IOException {
        // Each new size would boot a kernel.
        try (var tenant = LabTenant.make(spare.server().api(), Map.of("cpus", 0))) {
            check(tenant.api(), "", "--exclude-operation-id-regex", "followEvents|revokeKey");
        }
    }

    @Test
    void theOperatorsRoutesAnswerByTheDocument(SpareServer spare) throws IOException {
        LabClient operator = spare.server().api();
        try {
            check(operator, "", "--include-operation-id-regex", "Tenant|Key|Audit|Host|scrape");
        } finally {
            operator.patch("/tenants/default", Map.of("quota", Map.of(), "privateHosts", List.of()))
                    .expect(200);
            operator.items("/tenants").stream()
                    .map(tenant -> tenant.path("name").asText())
                    .filter(name -> !name.equals("default"))
                    .forEach(name -> operator.delete("/tenants/" + name).expect(204));
        }
    }

    @Test
    void aRealSandboxsRoutesAnswerByTheDocument(SpareServer spare) throws IOException {
        try (var tenant = LabTenant.make(spare.server().api())) {
            LabSandbox sandbox = tenant.api().create();
            check(
                    tenant.api(),
                    "[parameters]\n\"path.id\" = \"%s\"\n".formatted(sandbox.id()),
                    "--include-path-regex",
                    "/sandboxes/\\{id}",
                    "--exclude-operation-id-regex",
                    ENDLESS + "|" + DISRUPTIVE);
            assertThat(sandbox.run("echo", "alive")).isEqualTo("alive\n");
        }
    }

    private void check(LabClient api, String config, String... filters) throws IOException {
        try (var hooks = SchemaIT.class.getResourceAsStream("/schemathesis_hooks.py")) {
            Files.copy(hooks, folder.resolve("hooks.py"));
        }
        Files.writeString(folder.resolve("schemathesis.toml"), "hooks = \"hooks\"\n" + config);
        var command = new ArrayList<>(List.of(
                PROGRAM,
                "run",
                api.uri("/openapi.json").toString(),
                "--url=" + api.uri("").resolve("/"),
                "--header=Authorization: Bearer " + api.key(),
                "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance",
                "--phases=" + (EXAMPLES >= EXAMPLES_TO_COVER_BOUNDS ? "coverage,fuzzing" : "fuzzing"),
                "--max-examples=" + EXAMPLES,
                "--seed=" + SEED,
                "--request-timeout=" + Deadlines.STEP.toSeconds(),
                "--suppress-health-check=all",
                "--warnings=off",
                "--no-shrink",
                "--no-color"));
        command.addAll(List.of(filters));
        CommandResult run = CommandResult.of(
                new ProcessBuilder(command).directory(folder.toFile()),
                new byte[0],
                Deadlines.BOOT.plusSeconds(30L * EXAMPLES));
        assertThat(run.exitCode()).as("%s%s", run.stdout(), run.stderr()).isZero();
        assertThat(run.stdout()).containsPattern("[1-9]\\d+ generated");
        System.out.println(run.stdout().substring(run.stdout().lastIndexOf("API Operations")));
    }
}
