package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.dockerfile.FileOrigin;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.Mount;
import dev.firepit.build.dockerfile.PlannedAction;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.TemplateService;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what a build of a Dockerfile would lack, before any of its steps runs. */
public final class DockerfileCheck {
    /** How the failure of a build ends if it needs a context and has none. */
    public static final String NO_CONTEXT = "the build has no files to copy; upload them as its context";

    private DockerfileCheck() {}

    /** Plans a build with no server and no network, and so without knowing what its images and templates set. */
    public static BuildPlan plan(Dockerfile file, Map<String, String> args, @Nullable String target) {
        RequestLimits.checkEnv(args);
        return BuildPlan.of(file, args, target, (name, title, _) -> {
            if (isPlain(name)) {
                return Optional.of(BuildPlan.BaseConfig.EMPTY);
            }
            try {
                // A template's name is also a valid name for an image, apart from its case.
                var _ = ImageSource.Remote.parse("image", name.contains("/") ? name : name.toLowerCase(Locale.ROOT));
            } catch (FirepitException e) {
                throw FirepitException.invalid("dockerfile", title + ": " + e.getMessage());
            }
            return Optional.empty();
        });
    }

    /** Whether it is known that this base sets no variables and has no ONBUILD. */
    public static boolean isPlain(String base) {
        return base.equals(BaseDiskResolver.SCRATCH) || base.equals(TemplateService.BASE);
    }

    public static boolean usesContext(BuildPlan plan) {
        return plan.steps().anyMatch(step -> !contextPaths(step).isEmpty());
    }

    /** Refuses a step that needs a secret which wasn't sent, or a download that the build has no network for. */
    public static void requireInputs(BuildPlan plan, BuildSecrets secrets, NetworkPolicy network) {
        boolean offline = network.equals(NetworkPolicy.NOTHING);
        plan.steps().filter(BuildPlan.Step::isCertain).forEach(step -> {
            if (offline && step.sources().stream().anyMatch(PlannedAction.Download.class::isInstance)) {
                throw step.instruction().refuse("the build has no network to download with; allow the host");
            }
            for (Mount mount : step.mounts()) {
                if (mount instanceof Mount.BuildSecret secret && secret.required() && !secrets.has(secret.id())) {
                    throw step.instruction()
                            .refuse(("the build secret '%1$.80s' is required; send it with --build-secret"
                                            + " id=%1$.80s,src=FILE (buildSecrets in the API)")
                                    .formatted(secret.id()));
                }
                if (mount instanceof Mount.BuildSecret secret && secret.variable() != null) {
                    var _ = secrets.text(secret.id());
                }
            }
        });
    }

    /** Refuses a step whose source isn't in this tar of the context. The tar's files may be empty. */
    public static void requireSources(BuildPlan plan, Path tar) {
        plan.steps().filter(BuildPlan.Step::isCertain).forEach(step -> {
            try {
                requireSources(step, literal -> new ContextFiles(tar, literal, Long.MAX_VALUE, () -> {}));
            } catch (FirepitException e) {
                throw new FirepitException(BUILD_FAILED, step.title() + ": " + e.getMessage(), e);
            }
        });
    }

    /** {@code context} opens the context, for sources that are literal or that may have wildcards. */
    static void requireSources(BuildPlan.Step step, Function<Boolean, ContextFiles> context) {
        for (String path : contextPaths(step)) {
            boolean hasWildcard = Glob.hasWildcard(path);
            boolean isBind = step.action() instanceof PlannedAction.Run;
            ContextFiles files = context.apply(isBind && hasWildcard);
            // A wildcard may match nothing.
            if (isBind || !hasWildcard) {
                files.read(path, PathFilter.ALL, _ -> {});
            }
        }
    }

    private static List<String> contextPaths(BuildPlan.Step step) {
        Stream<String> copied = step.sources().stream()
                .flatMap(source ->
                        source instanceof PlannedAction.Files files && files.from() instanceof FileOrigin.Context
                                ? Stream.of(files.path())
                                : Stream.empty());
        Stream<String> bound = step.mounts().stream()
                .flatMap(mount -> mount instanceof Mount.Bind bind && bind.from() instanceof FileOrigin.Context
                        ? Stream.of(bind.source())
                        : Stream.empty());
        return Stream.concat(copied, bound).toList();
    }
}
