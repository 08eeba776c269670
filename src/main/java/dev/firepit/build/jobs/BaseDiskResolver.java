package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.oci.ImageConfig;
import dev.firepit.build.oci.ImageImporter;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.build.oci.OpenImage;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.DockerfileSettings;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Resolves what a build starts from, a template or a container image, to a disk in the store. */
@Singleton
final class BaseDiskResolver {
    static final String SCRATCH = "scratch";

    /** A base that has been looked up. Getting its disk may import an image. */
    record Found(BuildPlan.BaseConfig config, Supplier<BaseDisk> disk) {}

    private static final String E2B_BASE = "(docker\\.io/)?e2bdev/base(:latest)?";
    private static final int MIN_FREE_MIB = 4096;
    private static final CommandDefaults SCRATCH_DEFAULTS =
            new CommandDefaults(Map.of(), CommandDefaults.ROOT, false, "/", false);

    private final TemplateService templates;
    private final BuiltInTemplates builtIns;
    private final ImageImporter images;
    private final MachineCapturer captures;
    private final StepCache cache;

    BaseDiskResolver(
            TemplateService templates,
            BuiltInTemplates builtIns,
            ImageImporter images,
            MachineCapturer captures,
            StepCache cache) {
        this.templates = templates;
        this.builtIns = builtIns;
        this.images = images;
        this.captures = captures;
        this.cache = cache;
    }

    /**
     * Looks up the name in a FROM. A template takes precedence over an image of the same name, except for the template
     * that is being built, which would otherwise grow with each rebuild.
     */
    Found lookUp(BuildJob job, String name) {
        if (name.equals(SCRATCH)) {
            return new Found(BuildPlan.BaseConfig.EMPTY, () -> empty(job));
        }
        return TemplateReference.tryParse(job.tenant(), name.matches(E2B_BASE) ? TemplateService.BASE : name)
                .filter(reference -> !reference.name().equals(job.target().template()))
                .flatMap(templates::find)
                .map(template -> new Found(
                        new BuildPlan.BaseConfig(
                                template.spec().defaults().env(),
                                requireNonNullElse(template.spec().defaults().workdir(), "/"),
                                settingsOf(template.spec())),
                        () -> ofTemplate(job, template)))
                .orElseGet(() -> lookUp(job, ImageSource.Remote.parse("image", name)));
    }

    /** Reads only the image's configuration, and opens it again later if its layers turn out not to be cached. */
    private Found lookUp(BuildJob job, ImageSource.Remote remote) {
        job.log().info("looking up " + remote.name());
        ImageConfig config;
        try (OpenImage image = open(job, remote)) {
            config = image.config();
        }
        RequestLimits.checkEnv(config.env());
        return new Found(
                new BuildPlan.BaseConfig(
                        config.env(),
                        config.workdir().orElse("/"),
                        new DockerfileSettings(config.shell(), config.onBuild())),
                () -> ofImage(job, config, () -> {
                    try (OpenImage image = open(job, remote)) {
                        if (!image.config().layers().equals(config.layers())) {
                            throw new FirepitException(
                                    BUILD_FAILED,
                                    "the tag of %s has moved since the build began; build again"
                                            .formatted(remote.name()));
                        }
                        return importLayers(job, image);
                    }
                }));
    }

    BaseDisk ofTemplate(BuildJob job, String name) {
        return ofTemplate(job, templates.require(job.tenant(), "template", name));
    }

    private BaseDisk ofTemplate(BuildJob job, Template template) {
        job.log().info("starting from the template " + template.reference());
        TemplateSpec spec = template.spec();
        if (!template.isBuiltIn()) {
            return new BaseDisk(
                    templates.pinDisk(template), spec.defaults(), spec.size(), spec.startup(), settingsOf(spec));
        }
        StepTable.Step key = StepKeys.ofBuiltIn(job.tenant(), template.fingerprint());
        var disk = cache.find(job, key)
                .orElseGet(() ->
                        cache.put(job, key, captures.captureIdleDisk(builtIns.disk(template), template.size(), true)));
        return new BaseDisk(disk, spec.defaults(), spec.size(), spec.startup(), settingsOf(spec));
    }

    private static DockerfileSettings settingsOf(TemplateSpec spec) {
        return requireNonNullElse(spec.dockerfile(), DockerfileSettings.NONE);
    }

    /** Resolves an image by name. E2B's default image is mapped to the {@code base} template. */
    BaseDisk ofImage(BuildJob job, String name) {
        return name.matches(E2B_BASE)
                ? ofTemplate(job, TemplateService.BASE)
                : ofImage(job, ImageSource.Remote.parse("image", name));
    }

    /**
     * Imports an image unless its layers are cached. Its configuration is fetched every time, so a tag that has moved
     * is followed, and the credentials are always checked.
     */
    BaseDisk ofImage(BuildJob job, ImageSource source) {
        try (OpenImage image = open(job, source)) {
            return ofImage(job, image.config(), () -> importLayers(job, image));
        }
    }

    private OpenImage open(BuildJob job, ImageSource source) {
        var request = new ImageImporter.Request(
                job.id(),
                job.tenant(),
                job.request().logins(),
                job.request().network(),
                job.folder().resolve(Ids.next()),
                job::throwIfStopped,
                job.log()::info);
        return images.open(source, request);
    }

    private Snapshot importLayers(BuildJob job, OpenImage image) {
        return captures.importDisk(image.makeDisk(job.log()::info), job::throwIfStopped);
    }

    private BaseDisk ofImage(BuildJob job, ImageConfig config, Supplier<Snapshot> importLayers) {
        RequestLimits.checkEnv(config.env());
        var defaults = new CommandDefaults(
                config.env(),
                config.user().orElse(CommandDefaults.ROOT),
                false,
                config.workdir().orElse("/"),
                false);
        StartCommand start = ServiceInstructions.ofImage(config);
        StepTable.Step key = StepKeys.ofImage(job.tenant(), config.layers());
        Optional<SnapshotPins.Pin> cached = job.request().noCache() ? Optional.empty() : cache.find(job, key);
        cached.ifPresent(_ -> job.log().info("cached"));
        return sized(
                cached.orElseGet(() -> cache.put(job, key, importLayers.get())),
                defaults,
                start,
                new DockerfileSettings(config.shell(), config.onBuild()));
    }

    private BaseDisk empty(BuildJob job) {
        StepTable.Step key = StepKeys.ofImage(job.tenant(), List.of());
        return sized(
                cache.find(job, key)
                        .orElseGet(() -> cache.put(
                                job,
                                key,
                                captures.importDisk(
                                        OpenImage.makeEmptyDisk(job.folder().resolve(Ids.next())),
                                        job::throwIfStopped))),
                SCRATCH_DEFAULTS,
                StartCommand.NONE,
                DockerfileSettings.NONE);
    }

    private static BaseDisk sized(
            SnapshotPins.Pin disk, CommandDefaults defaults, StartCommand start, DockerfileSettings settings) {
        try (disk) {
            int mib = Math.ceilDiv(disk.openDisk().size().diskMib() + MIN_FREE_MIB, 1024) * 1024;
            var size = new VmSize(
                    VmSize.DEFAULT.cpus(), VmSize.DEFAULT.memoryMib(), Math.max(VmSize.DEFAULT.diskMib(), mib));
            return new BaseDisk(disk.duplicate(), defaults, size, start, settings);
        }
    }
}
