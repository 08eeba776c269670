package dev.firepit.sandbox.template;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.vm.image.ExtendedImage;
import dev.firepit.vm.image.GuestImage;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jboss.logging.Logger;

/** The templates that come with Firepit. Their disks are made on the host, and kept in the cache. */
@Singleton
public final class BuiltInTemplates {
    public static final String INTERPRETER = "code-interpreter-v1";

    /** This name isn't reserved, since tenants had it before it was built in. A tenant's own template comes first. */
    public static final String DOCKER = "docker";

    /** An environment variable that marks the interpreter's template, and so everything that is built from it. */
    public static final String INTERPRETER_MARK = "FIREPIT_INTERPRETER";

    /** Starts the interpreter's service unless it runs, and leaves it in the background. */
    public static final List<String> INTERPRETER_START = List.of("/usr/bin/python3", "-P", "-m", "firepit_interpreter");

    private static final Logger LOG = Logger.getLogger(BuiltInTemplates.class);
    private static final List<String> RESERVED_NAMES = List.of(TemplateService.BASE, INTERPRETER);

    private static final TemplateSpec BASE_SPEC =
            new TemplateSpec(CommandDefaults.OF_BASE, VmSize.DEFAULT, StartCommand.NONE, false, null);
    private static final TemplateSpec INTERPRETER_SPEC = new TemplateSpec(
            CommandDefaults.OF_BASE.withEnv(Map.of(INTERPRETER_MARK, "1")),
            new VmSize(1, 1024, VmSize.DEFAULT.diskMib()),
            new StartCommand(
                    String.join(" ", INTERPRETER_START),
                    "/usr/bin/python3 -P -m firepit_interpreter.warm",
                    StartCommand.DEFAULT_TIMEOUT_SECONDS,
                    NetworkPolicy.NOTHING,
                    // Its kernel takes seconds to start, and reseeds itself in each sandbox.
                    true),
            false,
            null);

    private static final TemplateSpec DOCKER_SPEC = new TemplateSpec(
            CommandDefaults.OF_BASE,
            new VmSize(1, 1024, VmSize.DEFAULT.diskMib()),
            new StartCommand(
                    "exec sudo start-docker",
                    // The daemon listens before it is ready, and then answers once it is.
                    "test -S /run/docker.sock && sudo curl -sf --unix-socket /run/docker.sock http://docker/_ping",
                    StartCommand.DEFAULT_TIMEOUT_SECONDS,
                    NetworkPolicy.NOTHING,
                    false),
            false,
            null);

    /** A built-in template. The digest changes whenever the disk would, and getting the disk may build it. */
    private record Entry(String name, TemplateSpec spec, String digest, Supplier<Path> disk) {
        Template template() {
            var reference = new TemplateReference(TenantId.EVERYONE, name, TemplateReference.DEFAULT_TAG);
            return new Template(reference, null, name, spec, Template.fingerprint(digest, spec));
        }
    }

    private final ArtifactStore artifacts;
    private final List<Entry> entries;
    private final List<Template> templates;

    BuiltInTemplates(Settings settings, GuestImage image, ArtifactStore artifacts) {
        this.artifacts = artifacts;
        var interpreter = ExtendedImage.interpreter(settings, image);
        var docker = ExtendedImage.docker(settings, image);
        entries = List.of(
                new Entry(TemplateService.BASE, BASE_SPEC, image.baseDigest(), image::baseDisk),
                new Entry(INTERPRETER, INTERPRETER_SPEC, interpreter.digest(), () -> interpreter.ensure(LOG::info)),
                new Entry(DOCKER, DOCKER_SPEC, docker.digest(), () -> docker.ensure(LOG::info)));
        templates = entries.stream().map(Entry::template).toList();
    }

    /** Whether the name always means a built-in template, so that no tenant can build one with it. */
    public static boolean isReserved(String name) {
        return RESERVED_NAMES.contains(name);
    }

    List<Template> all() {
        return templates;
    }

    /** Returns the template's disk in the store, which the first call may have to build. Its length is whole MiB. */
    public Path disk(Template template) {
        Entry entry = entries.stream()
                .filter(candidate -> candidate.name.equals(template.disk()))
                .findFirst()
                .orElseThrow();
        Path kept = artifacts.path(entry.digest);
        if (!Files.exists(kept)) {
            artifacts.put(entry.disk.get(), entry.digest);
        }
        return kept;
    }

    /** The digests of the built-in disks, which must be kept in the store. */
    List<String> artifacts() {
        return entries.stream().map(Entry::digest).toList();
    }
}
