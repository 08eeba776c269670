package dev.firepit.build;

import dev.firepit.catalog.StepTable;
import dev.firepit.host.Ids;
import dev.firepit.machine.Captures;
import dev.firepit.oci.ImageConfig;
import dev.firepit.oci.ImageSource;
import dev.firepit.oci.Images;
import dev.firepit.oci.OpenImage;
import dev.firepit.sandbox.Limits;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.template.Blueprint;
import dev.firepit.template.BuiltIns;
import dev.firepit.template.Defaults;
import dev.firepit.template.Reference;
import dev.firepit.template.Startup;
import dev.firepit.template.Template;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns templates and images into disks in the store. */
@Singleton
final class Foundations {
    /** Raise it when the same image should give another disk. */
    private static final int VERSION = 1;

    private static final int LEAST_FREE_MIB = 4096;
    private static final Defaults OF_NOTHING = new Defaults(Map.of(), Defaults.ROOT, false, "/", false);

    private final Templates templates;
    private final BuiltIns builtIns;
    private final Images images;
    private final Captures captures;
    private final StepCache cache;

    Foundations(Templates templates, BuiltIns builtIns, Images images, Captures captures, StepCache cache) {
        this.templates = templates;
        this.builtIns = builtIns;
        this.images = images;
        this.captures = captures;
        this.cache = cache;
    }

    /** A template wins over an image of its name, but for the one being built, which would grow with each rebuild. */
    Foundation named(Job job, String name) {
        if (name.equals("scratch")) {
            return empty(job);
        }
        return Reference.tryParse(job.tenant(), name)
                .filter(reference -> !reference.name().equals(job.order().template()))
                .flatMap(templates::find)
                .map(template -> ofTemplate(job, template))
                .orElseGet(() -> ofImage(job, name));
    }

    Foundation ofTemplate(Job job, String name) {
        return ofTemplate(job, templates.require(job.tenant(), "template", name));
    }

    private Foundation ofTemplate(Job job, Template template) {
        job.log().info("starting from the template " + template.reference());
        Blueprint blueprint = template.blueprint();
        if (!template.isBuiltIn()) {
            return new Foundation(
                    templates.pinDisk(template), blueprint.defaults(), blueprint.size(), blueprint.startup());
        }
        StepTable.Step entry = StepCache.step(job.tenant(), "built in", template.fingerprint());
        var disk = cache.find(entry)
                .orElseGet(() ->
                        cache.put(entry, captures.captureIdleDisk(builtIns.disk(template), template.size(), true)));
        return new Foundation(disk, blueprint.defaults(), blueprint.size(), blueprint.startup());
    }

    /** E2B's default image is {@code base}. */
    Foundation ofImage(Job job, String name) {
        return name.matches("(docker\\.io/)?e2bdev/base(:latest)?")
                ? ofTemplate(job, Templates.BASE)
                : ofImage(job, ImageSource.Remote.parse("image", name));
    }

    /** Its configuration is read each time, so a tag that has moved is followed, and credentials are checked. */
    Foundation ofImage(Job job, ImageSource source) {
        try (OpenImage image = images.open(
                job.tenant(),
                source,
                job.request().logins(),
                job.request().network(),
                job.folder().resolve(Ids.next()),
                job.id(),
                job::check)) {
            ImageConfig config = image.config();
            Limits.checkEnv(config.env());
            var defaults = new Defaults(
                    config.env(),
                    config.user().orElse(Defaults.ROOT),
                    false,
                    config.workdir().orElse("/"),
                    false);
            StepTable.Step entry = StepCache.step(job.tenant(), "image", VERSION, config.layers());
            Optional<SnapshotKeeper.Pin> cached = job.request().noCache() ? Optional.empty() : cache.find(entry);
            cached.ifPresent(_ -> job.log().info("cached"));
            return sized(
                    cached.orElseGet(
                            () -> cache.put(entry, captures.importDisk(image.makeDisk(job.log()::info), job::check))),
                    defaults);
        }
    }

    private Foundation empty(Job job) {
        StepTable.Step entry = StepCache.step(job.tenant(), "image", VERSION, List.of());
        return sized(
                cache.find(entry)
                        .orElseGet(() -> cache.put(
                                entry,
                                captures.importDisk(
                                        OpenImage.makeEmptyDisk(job.folder().resolve(Ids.next())), job::check))),
                OF_NOTHING);
    }

    private static Foundation sized(SnapshotKeeper.Pin disk, Defaults defaults) {
        try (disk) {
            int mib = Math.ceilDiv(disk.openDisk().size().diskMib() + LEAST_FREE_MIB, 1024) * 1024;
            var size = new Size(Size.DEFAULT.cpus(), Size.DEFAULT.memoryMib(), Math.max(Size.DEFAULT.diskMib(), mib));
            return new Foundation(disk.again(), defaults, size, Startup.NONE);
        }
    }
}
