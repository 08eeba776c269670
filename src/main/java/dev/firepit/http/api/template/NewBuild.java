package dev.firepit.http.api.template;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.jobs.BuildRequest;
import dev.firepit.build.jobs.BuildSecrets;
import dev.firepit.build.jobs.BuildSource;
import dev.firepit.build.jobs.BuildTarget;
import dev.firepit.build.jobs.StartOptions;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request to build a template. */
@Schema(description = "Give exactly one of image, archive, dockerfile and checkpoint.")
@RegisterForReflection
public record NewBuild(
        @Schema(required = true, description = "NAME or NAME:TAG.") @Nullable
        String template,

        @Schema(description = "More tags that move to the build once it is ready. With none at all: default.") @Nullable
        List<String> tags,

        @Schema(description = "An image in a registry; http:// before it asks for no TLS.") @Nullable
        String image,

        @Schema(description = "The upload of a `docker save` or OCI archive.") @Nullable
        String archive,

        @Schema(description = "A Dockerfile's text.") @Nullable
        String dockerfile,

        @Schema(description = "The upload of a tar of the files that the Dockerfile copies.") @Nullable
        String context,

        @Schema(description = "Values for its ARGs.") @Nullable
        Map<String, String> args,

        @Schema(description = "The stage to build. Default: the last.") @Nullable
        String target,

        @Schema(description = "The values for the Dockerfile's secret mounts. Never stored.") @Nullable
        List<BuildSecret> buildSecrets,

        @Nullable String checkpoint,

        @Schema(description = "Take the checkpoint's disk, and leave its memory.") @Nullable
        Boolean fromDisk,

        @Schema(description = "A shell command that every sandbox finds running.") @Nullable
        String start,

        @Schema(description = "A shell command that succeeds once it is ready.") @Nullable
        String ready,

        @Schema(description = "How long that may take. Default: 300.") @Nullable
        Integer readySeconds,

        @Schema(
                description = "Run the start command once and give each sandbox a copy of the process, random state"
                        + " included. Default: it runs for each sandbox; an inherited one runs as in its own template.")
        @Nullable
        Boolean startOnce,

        @Schema(
                description = "false keeps the image's ENTRYPOINT and CMD from being the start command. Default: they"
                        + " are, if it has EXPOSE or HEALTHCHECK and no start is given.")
        @Nullable
        Boolean defaultStart,

        @Schema(
                description =
                        "Boot its sandboxes with the systemd on its disk. Default: as the template that it builds on.")
        @Nullable
        Boolean systemd,

        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,

        @Schema(description = "For steps and the start command. Default: the public internet.") @Nullable
        NetworkDocument network,

        @Nullable List<Login> logins,

        @Schema(description = "Run every step, cached or not.") @Nullable
        Boolean noCache)
        implements RequestDocument {

    @Schema(
            name = "RegistryLogin",
            description = "Never stored.",
            requiredProperties = {"registry", "username", "password"})
    @RegisterForReflection
    public record Login(
            @Nullable String registry,
            @Nullable String username,
            @Schema(writeOnly = true) @Nullable String password) implements RequestDocument {}

    @Schema(description = "Give one of value and base64.", requiredProperties = "id")
    @RegisterForReflection
    public record BuildSecret(
            @Nullable String id,
            @Schema(writeOnly = true) @Nullable String value,

            @Schema(writeOnly = true, description = "For a value that isn't text.") @Nullable
            String base64)
            implements RequestDocument {
        private byte[] bytes() {
            if ((value == null) == (base64 == null)) {
                throw FirepitException.invalid("buildSecrets.value", "give exactly one of value and base64");
            }
            try {
                return value != null
                        ? value.getBytes(UTF_8)
                        : Base64.getDecoder().decode(requireNonNull(base64));
            } catch (IllegalArgumentException e) {
                throw FirepitException.invalid("buildSecrets.base64", "isn't base64; leave out any line breaks");
            }
        }

        @Override
        public String toString() {
            return String.valueOf(id);
        }
    }

    BuildTarget toTarget(TenantId tenant) {
        return BuildTarget.of(
                tenant,
                FieldChecks.required("template", template),
                requireNonNullElse(tags, List.of()),
                cpus,
                memoryMib,
                diskMib);
    }

    BuildRequest toRequest() {
        List<ImageSource.Login> checked = requireNonNullElse(logins, List.<Login>of()).stream()
                .map(login -> new ImageSource.Login(
                        ImageSource.Remote.registryOf(FieldChecks.required("logins.registry", login.registry)),
                        FieldChecks.required("logins.username", login.username),
                        FieldChecks.required("logins.password", login.password)))
                .toList();
        return new BuildRequest(
                source(),
                new StartOptions(start, ready, readySeconds, startOnce, defaultStart, systemd),
                network == null ? BuildRequest.PUBLIC_INTERNET : NetworkDocument.toPolicy(network),
                checked,
                requireNonNullElse(noCache, false));
    }

    private BuildSecrets secrets() {
        var values = new HashMap<String, byte[]>();
        for (BuildSecret secret : requireNonNullElse(buildSecrets, List.<BuildSecret>of())) {
            if (values.put(FieldChecks.required("buildSecrets.id", secret.id), secret.bytes()) != null) {
                throw FirepitException.invalid("buildSecrets.id", "one is given twice; leave it out");
            }
        }
        return new BuildSecrets(values);
    }

    private BuildSource source() {
        if (Stream.of(image, archive, dockerfile, checkpoint)
                        .filter(Objects::nonNull)
                        .count()
                != 1) {
            throw FirepitException.invalid("image", "give exactly one of image, archive, dockerfile and checkpoint");
        }
        if (dockerfile == null && (context != null || args != null || target != null || buildSecrets != null)) {
            throw FirepitException.invalid("dockerfile", "is missing; context, args, target and buildSecrets need it");
        }
        if (checkpoint == null && fromDisk != null) {
            throw FirepitException.invalid("fromDisk", "needs a checkpoint");
        }
        if (image != null) {
            return new BuildSource.Image(ImageSource.Remote.parse("image", image));
        }
        if (dockerfile != null) {
            return new BuildSource.FromDockerfile(
                    Dockerfile.parse(dockerfile), context, requireNonNullElse(args, Map.of()), target, secrets());
        }
        return archive != null
                ? new BuildSource.Archive(archive)
                : new BuildSource.FromCheckpoint(requireNonNull(checkpoint), requireNonNullElse(fromDisk, false));
    }
}
