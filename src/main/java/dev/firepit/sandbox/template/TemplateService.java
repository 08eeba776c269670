package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;
import static dev.firepit.base.error.ErrorCode.TEMPLATE_NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.BuildTable;
import dev.firepit.base.catalog.template.TagTable;
import dev.firepit.base.catalog.template.TagTable.Tag;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps templates' names, tags and pool sizes. They are few and every create reads them, so all are held in memory. */
@Singleton
public final class TemplateService {
    public static final String BASE = "base";

    /** The state in which a build can be used. */
    public static final String READY = "ready";

    private static final int MAX_POOL_SIZE = 1000;
    private static final int MAX_TAGS = 1000;

    /** How many warm VMs to keep: at least {@code min} at the template's own size, and at most {@code max} of any. */
    public record PoolSize(int min, int max) {}

    /** A tag's template, its pool size if it has one, and when it last moved, which is null for a built-in template. */
    public record Tagged(Template template, @Nullable Instant movedAt, Optional<PoolSize> pool) {}

    private final BuildTable builds;
    private final TagTable table;
    private final BuiltInTemplates builtIns;
    private final SnapshotPins pins;
    private final QuotaService quotas;
    private final ChangeNotifier changes;
    private volatile Map<TemplateReference, Tagged> tags;

    TemplateService(
            BuildTable builds,
            TagTable table,
            BuiltInTemplates builtIns,
            SnapshotPins pins,
            QuotaService quotas,
            ChangeNotifier changes) {
        this.changes = changes;
        this.builds = builds;
        this.table = table;
        this.builtIns = builtIns;
        this.pins = pins;
        tags = Map.of();
        this.quotas = quotas;
    }

    /** Loads the tags from the catalog, and reloads them after each change. */
    public void follow() {
        changes.subscribe(ChangeNotifier.Topic.TEMPLATES, this::load);
    }

    private void load() {
        var pools = new HashMap<TemplateReference, PoolSize>();
        table.pools()
                .forEach(pool -> pools.put(
                        new TemplateReference(pool.tenant(), pool.template(), pool.tag()),
                        new PoolSize(pool.min(), pool.max())));
        var loaded = new LinkedHashMap<TemplateReference, Tagged>();
        for (Template template : builtIns.all()) {
            loaded.put(
                    template.reference(),
                    new Tagged(template, null, Optional.ofNullable(pools.get(template.reference()))));
        }
        var byBuild = new HashMap<String, Optional<Template>>();
        // A ready build never changes, so those that are already loaded needn't be read again.
        tags.values().stream()
                .map(Tagged::template)
                .filter(template -> template.build() != null)
                .forEach(template -> byBuild.put(template.build(), Optional.of(template)));
        for (Tag tag : table.tags()) {
            var reference = new TemplateReference(tag.tenant(), tag.template(), tag.tag());
            byBuild.computeIfAbsent(tag.build(), id -> ofBuild(reference, id))
                    .map(built -> Template.of(reference, tag.build(), built.disk(), built.spec()))
                    .ifPresent(template -> loaded.put(
                            reference, new Tagged(template, tag.movedAt(), Optional.ofNullable(pools.get(reference)))));
        }
        tags = loaded;
    }

    public Optional<Template> find(TemplateReference reference) {
        return tagged(reference)
                .map(Tagged::template)
                .or(() -> Ids.isWellFormed(reference.tag()) ? ofBuild(reference, reference.tag()) : Optional.empty());
    }

    public Template require(TenantId tenant, String field, String text) {
        return TemplateReference.tryParse(tenant, text).flatMap(this::find).orElseThrow(() -> notFound(field, text));
    }

    public Template base() {
        return require(TenantId.EVERYONE, "template", BASE);
    }

    public static FirepitException notFound(String field, Object name) {
        return FirepitException.inField(
                TEMPLATE_NOT_FOUND,
                field,
                "there is no template '%s'; `%s` lists those that exist, such as '%s'"
                        .formatted(name, Hint.command("template ls"), BASE));
    }

    public Optional<Tagged> tagged(TemplateReference reference) {
        return Optional.ofNullable(tags.get(resolve(reference)));
    }

    /** Whether the name means a built-in template to this tenant. */
    public boolean isBuiltIn(TenantId tenant, String name) {
        return BuiltInTemplates.isReserved(name)
                || (name.equals(BuiltInTemplates.DOCKER)
                        && (tenant.equals(TenantId.EVERYONE)
                                || tags.keySet().stream()
                                        .noneMatch(tag -> tag.tenant().equals(tenant)
                                                && tag.name().equals(name))));
    }

    private TemplateReference resolve(TemplateReference reference) {
        return isBuiltIn(reference.tenant(), reference.name())
                ? new TemplateReference(TenantId.EVERYONE, reference.name(), reference.tag())
                : reference;
    }

    /** The tags of all tenants. */
    public List<Tagged> all() {
        return List.copyOf(tags.values());
    }

    public List<Tagged> tagsOf(TenantId tenant, String name) {
        TenantId owner = isBuiltIn(tenant, name) ? TenantId.EVERYONE : tenant;
        return tags.values().stream()
                .filter(tag -> tag.template.tenant().equals(owner))
                .filter(tag -> tag.template.reference().name().equals(name))
                .toList();
    }

    /** The names of the built-in templates, followed by the tenant's templates that have a build in any state. */
    public List<String> names(TenantId tenant) {
        return Stream.concat(
                        builtIns.all().stream()
                                .map(template -> template.reference().name()),
                        builds.templates(tenant).stream())
                .distinct()
                .toList();
    }

    /** Returns the normalized name, and throws if there is no such template. */
    public String requireName(TenantId tenant, String typed) {
        return Optional.of(TemplateReference.part("template", typed))
                .filter(names(tenant)::contains)
                .orElseThrow(() -> notFound("template", typed));
    }

    /** Pins the build's disk, so that it isn't deleted until the pin is closed. */
    public SnapshotPins.Pin pinDisk(Template template) {
        return pins.pinReferenced(() -> Optional.ofNullable(template.build())
                        .flatMap(id -> builds.find(template.tenant(), id))
                        .map(BuildTable.Row::snapshot))
                .orElseThrow(() -> notFound("template", template.reference()));
    }

    private Optional<Template> ofBuild(TemplateReference reference, String id) {
        return builds.find(reference.tenant(), id)
                .filter(row -> row.template().equals(reference.name()) && row.snapshot() != null)
                .flatMap(row -> DamagedRows.readOrLog(
                        "template " + reference,
                        () -> Template.of(
                                reference,
                                id,
                                requireNonNull(row.snapshot()),
                                StoredJson.ofColumn(requireNonNull(row.blueprint()), TemplateSpec.class))));
    }

    /** Records that a build is ready, and moves the tags to it. */
    public synchronized void publish(Template built, List<String> names) {
        requireRoomForTags(built.tenant(), built.reference().name(), names);
        String spec = new String(StoredJson.bytes(built.spec()), UTF_8);
        builds.succeed(
                built.tenant(),
                requireNonNull(built.build()),
                READY,
                built.disk(),
                spec,
                built.reference().name(),
                names);
    }

    /** Moves tags to the build that {@code target} names. Running sandboxes are left alone. */
    public synchronized Template tag(TenantId tenant, String target, List<String> names) {
        Template template = require(tenant, "target", target);
        if (template.isBuiltIn()) {
            throw unchangeable(template.reference().name());
        }
        List<String> clean = names.stream()
                .map(name -> TemplateReference.newTag("tag", name))
                .distinct()
                .toList();
        requireRoomForTags(tenant, template.reference().name(), clean);
        table.move(tenant, template.reference().name(), clean, requireNonNull(template.build()));
        return template;
    }

    private void requireRoomForTags(TenantId tenant, String name, List<String> names) {
        long held = tags.keySet().stream()
                .filter(tag -> tag.tenant().equals(tenant))
                .count();
        long more = names.stream()
                .filter(tag -> !tags.containsKey(new TemplateReference(tenant, name, tag)))
                .count();
        if (held + more > MAX_TAGS) {
            throw new FirepitException(QUOTA_EXCEEDED, "a tenant may have %d tags; delete some".formatted(MAX_TAGS));
        }
    }

    /** Deletes the tags, but not their builds. */
    public synchronized void untag(TenantId tenant, String name, List<String> names) {
        refuseBuiltIn(tenant, name);
        List<String> present = names.stream()
                .map(tag -> requireTag(new TemplateReference(tenant, name, TemplateReference.part("tag", tag)))
                        .tag())
                .toList();
        table.delete(tenant, name, present);
    }

    /** Deletes builds that have ended, with their tags. Sandboxes that came from them are unharmed. */
    public synchronized void deleteBuilds(TenantId tenant, String name, List<BuildTable.Row> rows) {
        List<String> ids = rows.stream().map(BuildTable.Row::id).toList();
        table.delete(
                tenant,
                name,
                tagsOf(tenant, name).stream()
                        .map(Tagged::template)
                        .filter(template -> ids.contains(template.build()))
                        .map(template -> template.reference().tag())
                        .toList());
        pins.releasing(
                rows.stream().flatMap(row -> Stream.ofNullable(row.snapshot())).toList(), () -> builds.delete(ids));
    }

    /** Sets a tag's pool size. With an empty size, the pool follows the server's settings again. */
    public synchronized void setPool(TemplateReference named, Optional<PoolSize> size) {
        TemplateReference reference = requireTag(resolve(named));
        size.ifPresentOrElse(
                bounds -> {
                    if (bounds.min < 0 || bounds.min > bounds.max || bounds.max > MAX_POOL_SIZE) {
                        throw FirepitException.invalid(
                                bounds.min < 0 ? "min" : "max",
                                "min is %d and max %d; give 0 <= min <= max <= %d"
                                        .formatted(bounds.min, bounds.max, MAX_POOL_SIZE));
                    }
                    checkQuota(reference, bounds.min);
                    table.setPool(new TagTable.PoolRow(
                            reference.tenant(), reference.name(), reference.tag(), bounds.min, bounds.max));
                },
                () -> table.deletePool(reference.tenant(), reference.name(), reference.tag()));
    }

    private void checkQuota(TemplateReference reference, int min) {
        long heldMib = tags.values().stream()
                .filter(tag -> tag.template.tenant().equals(reference.tenant())
                        && !tag.template.reference().equals(reference))
                .mapToLong(tag -> warmMib(tag, tag.pool.map(PoolSize::min).orElse(0)))
                .sum();
        quotas.checkWarm(reference.tenant(), heldMib, warmMib(requireNonNull(tags.get(reference)), min));
    }

    private static long warmMib(Tagged tag, int count) {
        return (long) count * tag.template.size().memoryMib();
    }

    private TemplateReference requireTag(TemplateReference reference) {
        if (!tags.containsKey(reference)) {
            throw notFound("tag", reference);
        }
        return reference;
    }

    public void refuseBuiltIn(TenantId tenant, String name) {
        if (isBuiltIn(tenant, name)) {
            throw unchangeable(name);
        }
    }

    public static void refuseReserved(String name) {
        if (BuiltInTemplates.isReserved(name)) {
            throw unchangeable(name);
        }
    }

    private static FirepitException unchangeable(String name) {
        return FirepitException.invalid(
                "template",
                "'%s' comes with Firepit and can't be changed; build on it under another name".formatted(name));
    }
}
