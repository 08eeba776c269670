package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.build.jobs.BuildRequest;
import dev.firepit.build.jobs.BuildSource;
import dev.firepit.build.jobs.BuildStep;
import dev.firepit.build.jobs.BuildTarget;
import dev.firepit.build.jobs.StartOptions;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.vm.vmm.VmSize;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads what E2B's {@code Template.build} sends. */
final class BuildOptions {
    private static final int MAX_STEPS = 1000;

    /** Room that a disk has beyond what is asked to be free, for its base and its steps. */
    private static final int DEFAULT_CONTENT_MIB = VmSize.DEFAULT.diskMib();

    /** The clients' {@code waitForPort}, which needs a program that few images have. */
    private static final Pattern WAIT_FOR_PORT =
            Pattern.compile("(?:\\[ -n \"\\$\\(ss -Htuln sport = :|ss -tuln \\| grep :)(\\d{1,5})(?:\\)\" ])?");

    private BuildOptions() {}

    static BuildTarget target(TenantId tenant, E2bBuildResource.NewTemplate body) {
        String name = E2bRequest.required("name", body.name() != null ? body.name() : body.alias());
        int disk = Optional.ofNullable(body.minFreeDiskMb())
                .filter(free -> free > 0)
                .map(free -> Math.min(free, VmSize.MAX.diskMib()) + DEFAULT_CONTENT_MIB)
                .orElse(0);
        return BuildTarget.of(
                        tenant,
                        name,
                        Objects.requireNonNullElse(body.tags(), List.of()),
                        body.cpuCount(),
                        body.memoryMB(),
                        null)
                .withDiskOfAtLeast(disk);
    }

    static BuildRequest request(E2bFields body) {
        List<E2bFields> steps = body.objects("steps");
        if (steps.size() > MAX_STEPS) {
            throw body.invalid("steps", "there may be at most " + MAX_STEPS);
        }
        Optional<String> template = body.text("fromTemplate").map(BuildIds::inReference);
        String image = body.text("fromImage").orElse("e2bdev/base");
        var request = new BuildRequest(
                new BuildSource.Steps(
                        template.orElse(image),
                        template.isPresent(),
                        steps.stream().map(BuildOptions::step).toList()),
                new StartOptions(
                        body.text("startCmd")
                                .filter(script -> !script.isBlank())
                                .orElse(null),
                        body.text("readyCmd")
                                .filter(script -> !script.isBlank())
                                .map(BuildOptions::readiness)
                                .orElse(null),
                        null,
                        body.flag("startOnce").orElse(null),
                        // E2B never runs an image's command, but does inherit whatever a template starts.
                        template.isPresent() ? null : Boolean.FALSE,
                        null),
                BuildRequest.PUBLIC_INTERNET,
                body.has("fromImageRegistry") ? List.of(login(body.object("fromImageRegistry"), image)) : List.of(),
                body.flag("force").orElse(false));
        body.refuseUnreadFields();
        return request;
    }

    private static String readiness(String script) {
        Matcher port = WAIT_FOR_PORT.matcher(script);
        return !port.matches()
                ? script
                : "grep -qsE '^ *[0-9]+: [0-9A-F]+:%04X 0+:0000 ' /proc/net/tcp /proc/net/tcp6 /proc/net/udp /proc/net/udp6"
                        .formatted(Integer.parseInt(port.group(1)));
    }

    private static ImageSource.Login login(E2bFields given, String image) {
        String registry = ImageSource.Remote.parse("fromImage", image).registry();
        return switch (given.requiredText("type")) {
            case "registry" ->
                new ImageSource.Login(registry, given.requiredText("username"), given.requiredText("password"));
            case "gcp" -> new ImageSource.Login(registry, "_json_key", given.requiredText("serviceAccountJson"));
            default ->
                throw given.invalid(
                        "type",
                        "Firepit takes a user name and password; for ECR, give AWS and what `aws ecr get-login-password` prints");
        };
    }

    private static BuildStep step(E2bFields step) {
        List<String> args = step.texts("args");
        IntFunction<Optional<String>> optional =
                index -> args.stream().skip(index).findFirst().filter(text -> !text.isEmpty());
        IntFunction<String> required =
                index -> optional.apply(index).orElseThrow(() -> step.invalid("args", "has too few for its type"));
        BuildStep.Action action = switch (step.requiredText("type").toUpperCase(Locale.ROOT)) {
            case "RUN" -> new BuildStep.Run(required.apply(0), optional.apply(1).orElse(null));
            case "COPY" ->
                new BuildStep.CopyFiles(
                        BuildUploadHandler.checked(step.requiredText("filesHash")),
                        required.apply(0),
                        required.apply(1),
                        optional.apply(2).orElse(null),
                        optional.apply(3).orElse(null));
            case "WORKDIR" -> new BuildStep.SetWorkdir(required.apply(0));
            case "USER" -> new BuildStep.SetUser(required.apply(0));
            case "ENV" -> {
                var variables = new LinkedHashMap<String, String>();
                for (int i = 0; i < args.size(); i += 2) {
                    variables.put(required.apply(i), optional.apply(i + 1).orElse(""));
                }
                yield new BuildStep.SetEnv(variables);
            }
            default -> throw step.invalid("type", "must be RUN, COPY, ENV, WORKDIR or USER");
        };
        return new BuildStep(action, step.flag("force").orElse(false));
    }
}
