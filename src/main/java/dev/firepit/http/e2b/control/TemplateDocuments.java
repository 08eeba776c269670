package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.build.jobs.Build;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.vmm.VmSize;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Templates and builds as E2B's clients read them. Nothing counts a template's uses, so those fields are empty. */
final class TemplateDocuments {
    private TemplateDocuments() {}

    static ObjectNode identity(String name) {
        ObjectNode document = E2bJson.object().put("templateID", name).put("public", false);
        document.putArray("names").add(name);
        document.putArray("aliases").add(name);
        return document;
    }

    static String status(Build build) {
        return build.failure() == null ? build.state().wireName() : "error";
    }

    /** {@code builds}: newest first. */
    static ObjectNode template(String name, List<Build> builds, Optional<Template> usual) {
        Instant created = builds.isEmpty() ? Instant.EPOCH : builds.getLast().createdAt();
        ObjectNode document = sized(identity(name), usual.map(Template::size).orElse(VmSize.DEFAULT))
                .put("buildID", BuildIds.toWire(usual.map(Template::build).orElse(null)))
                .put("buildStatus", builds.isEmpty() ? "ready" : status(builds.getFirst()))
                .put("buildCount", builds.size())
                .put("isDefault", BuiltInTemplates.isName(name))
                .put("createdAt", created.toString())
                .put("updatedAt", (builds.isEmpty() ? created : changedAt(builds.getFirst())).toString())
                .put("spawnCount", 0)
                .putNull("lastSpawnedAt")
                .putNull("createdBy");
        builds.stream()
                .filter(build -> usual.map(Template::build).equals(Optional.of(build.id())))
                .forEach(build -> document.set("defaultBuild", build(build)));
        return document;
    }

    static ObjectNode build(Build build) {
        ObjectNode document = sized(
                        E2bJson.object(),
                        build.blueprint() == null
                                ? VmSize.DEFAULT
                                : build.blueprint().size())
                .put("buildID", BuildIds.toWire(build.id()))
                .put("status", status(build))
                .put("createdAt", build.createdAt().toString())
                .put("updatedAt", changedAt(build).toString());
        return build.finishedAt() == null
                ? document
                : document.put("finishedAt", build.finishedAt().toString());
    }

    private static Instant changedAt(Build build) {
        return requireNonNullElse(build.finishedAt(), build.createdAt());
    }

    private static ObjectNode sized(ObjectNode document, VmSize size) {
        return document.put("cpuCount", size.cpus())
                .put("memoryMB", size.memoryMib())
                .put("diskSizeMB", size.diskMib())
                .put("envdVersion", SandboxDocuments.ENVD_VERSION);
    }
}
