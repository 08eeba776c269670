package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.base.host.HostFiles;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabS3;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Providers;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Requests that the gateway signs again, against an S3 server that checks signatures. */
@ExtendWith(Lab.class)
@Tag("fleet")
class AwsSecretsIT {
    private final Internet internet;
    private final LabServer server;

    AwsSecretsIT(Internet internet) {
        this.internet = internet;
        server = internet.server();
    }

    private void putKey(String secretAccessKey) {
        String command =
                "secret set aws --host %s --aws %s --service s3".formatted(Providers.S3_HOST, LabS3.ACCESS_KEY_ID);
        server.cli(secretAccessKey.getBytes(UTF_8), command.split(" ", -1)).succeeded();
    }

    private LabSandbox create(LabS3 s3) {
        internet.providers().serve(s3);
        putKey(LabS3.SECRET_ACCESS_KEY);
        return internet.create(Map.of("allow", List.of(Providers.S3_HOST), "secrets", List.of("aws")));
    }

    @Test
    void aPlaceholdersSignatureIsReplacedByTheRealKeys() {
        try (var s3 = LabS3.start(Internet.HOST);
                var sandbox = create(s3)) {
            String put = """
                    curl -sS --aws-sigv4 aws:amz:us-east-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \\
                      -H 'Content-Type: text/plain' -X PUT -d stored -w '%%{http_code}' https://%s/firepit/object
                    """.formatted(Providers.S3_HOST);
            assertThat(sandbox.sh(put)).isEqualTo("200");
            assertThat(s3.get("object")).asString(UTF_8).isEqualTo("stored");
            putKey("the-wrong-key");
            assertThat(sandbox.sh(put)).contains("SignatureDoesNotMatch").endsWith("403");
        } finally {
            server.api().delete("/secrets/aws");
        }
    }

    @Test
    @Tag("long")
    void unmodifiedBoto3WorksWithPlaceholders() throws IOException {
        String programs = System.getenv("FIREPIT_TEST_GUEST_PROGRAMS");
        assumeTrue(programs != null, "scripts/test collects boto3");
        try (var s3 = LabS3.start(Internet.HOST);
                var sandbox = create(s3)) {
            server.cli("cp", programs + "/boto3", sandbox.id() + ":/tmp/boto3").succeeded();
            ProcessBuilder python = server.command(
                    "exec", "-e", "PYTHONPATH=/tmp/boto3", sandbox.id(), "--", "python3", "-", Providers.S3_HOST);
            byte[] script = Files.readAllBytes(Internet.resource("aws/use_s3.py"));
            String printed =
                    CommandResult.of(python, script, Deadlines.BOOT).succeeded().stdout();

            assertThat(s3.get("parts")).isEqualTo(s3.get("whole"));
            assertThat(printed)
                    .containsSubsequence(
                            "read small\nlisted True\n",
                            "streamed True " + HostFiles.sha256(s3.get("whole")),
                            "still compressed True\ndeleted 1\n",
                            "sts not_signable: ",
                            "is for s3, and not for sts",
                            "dynamodb not_signable: ",
                            "presigned 403 ",
                            "presigned in a sandbox",
                            "unsigned 403\nhashed 200\ntoo large 413\nsigned chunks 403 ",
                            "signed chunks or events");
            assertThat(s3.get("hashed")).asString(UTF_8).isEqualTo("in chunks");
        } finally {
            server.api().delete("/secrets/aws");
        }
    }
}
