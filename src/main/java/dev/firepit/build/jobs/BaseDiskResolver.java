package dev.firepit.build.jobs;

import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.host.Ids;
import dev.firepit.build.oci.ImageConfig;
import dev.firepit.build.oci.ImageImporter;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.build.oci.OpenImage;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Resolves what a build starts from, a template or a container image, to a disk in the store. */
@Singleton
final class BaseDiskResolver {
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
     * Resolves the name in a FROM. A template takes precedence over an image of the same name, except for the template
     * that is being built, which would otherwise grow with each rebuild.
     */
    BaseDisk named(BuildJob job, String name) {
        if (name.equals("scratch")) {
            return empty(job);
        }
        return TemplateReference.tryParse(job.tenant(), name)
                .filter(reference -> !reference.name().equals(job.target().template()))
                .flatMap(templates::find)
                .map(template -> ofTemplate(job, template))
                .orElseGet(() -> ofImage(job, name));
    }

    BaseDisk ofTemplate(BuildJob job, String name) {
        return ofTemplate(job, templates.require(job.tenant(), "template", name));
    }

    private BaseDisk ofTemplate(BuildJob job, Template template) {
        job.log().info("starting from the template " + template.reference());
        TemplateSpec spec = template.spec();
        if (!template.isBuiltIn()) {
            return new BaseDisk(templates.pinDisk(template), spec.defaults(), spec.size(), spec.startup());
        }
        StepTable.Step key = StepKeys.ofBuiltIn(job.tenant(), template.fingerprint());
        var disk = cache.find(key)
                .orElseGet(
                        () -> cache.put(key, captures.captureIdleDisk(builtIns.disk(template), template.size(), true)));
        return new BaseDisk(disk, spec.defaults(), spec.size(), spec.startup());
    }

    /** Resolves an image by name. E2B's default image is mapped to the {@code base} template. */
    BaseDisk ofImage(BuildJob job, String name) {
        return name.matches("(docker\\.io/)?e2bdev/base(:latest)?")
                ? ofTemplate(job, TemplateService.BASE)
                : ofImage(job, ImageSource.Remote.parse("image", name));
    }

    /**
     * Imports an image unless its layers are cached. Its configuration is fetched every time, so a tag that has moved
     * is followed, and the credentials are always checked.
     */
    BaseDisk ofImage(BuildJob job, ImageSource source) {
        var request = new ImageImporter.Request(
                job.id(),
                job.tenant(),
                job.request().logins(),
                job.request().network(),
                job.folder().resolve(Ids.next()),
                job::throwIfStopped,
                job.log()::info);
        try (OpenImage image = images.open(source, request)) {
            ImageConfig config = image.config();
            RequestLimits.checkEnv(config.env());
            var defaults = new CommandDefaults(
                    config.env(),
                    config.user().orElse(CommandDefaults.ROOT),
                    false,
                    config.workdir().orElse("/"),
                    false);
            StartCommand start = ServiceInstructions.ofImage(config);
            StepTable.Step key = StepKeys.ofImage(job.tenant(), config.layers());
            Optional<SnapshotPins.Pin> cached = job.request().noCache() ? Optional.empty() : cache.find(key);
            cached.ifPresent(_ -> job.log().info("cached"));
            return sized(
                    cached.orElseGet(() ->
                            cache.put(key, captures.importDisk(image.makeDisk(job.log()::info), job::throwIfStopped))),
                    defaults,
                    start);
        }
    }

    private BaseDisk empty(BuildJob job) {
        StepTable.Step key = StepKeys.ofImage(job.tenant(), List.of());
        return sized(
                cache.find(key)
                        .orElseGet(() -> cache.put(
                                key,
                                captures.importDisk(
                                        OpenImage.makeEmptyDisk(job.folder().resolve(Ids.next())),
                                        job::throwIfStopped))),
                SCRATCH_DEFAULTS,
                StartCommand.NONE);
    }

    private static BaseDisk sized(SnapshotPins.Pin disk, CommandDefaults defaults, StartCommand start) {
        try (disk) {
            int mib = Math.ceilDiv(disk.openDisk().size().diskMib() + MIN_FREE_MIB, 1024) * 1024;
            var size = new VmSize(
                    VmSize.DEFAULT.cpus(), VmSize.DEFAULT.memoryMib(), Math.max(VmSize.DEFAULT.diskMib(), mib));
            return new BaseDisk(disk.duplicate(), defaults, size, start);
        }
    }
}
