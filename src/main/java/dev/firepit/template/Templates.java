package dev.firepit.template;

import static dev.firepit.error.ErrorCode.QUOTA_EXCEEDED;
import static dev.firepit.error.ErrorCode.TEMPLATE_NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.firepit.catalog.BuildTable;
import dev.firepit.catalog.Changes;
import dev.firepit.catalog.DamagedRows;
import dev.firepit.catalog.TagTable;
import dev.firepit.catalog.TagTable.Tag;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.host.Ids;
import dev.firepit.host.Json;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.tenant.Quotas;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Names, tags and pool sizes. They are few and are read at each create, so all are kept in memory. */
@Singleton
public final class Templates {
    public static final String BASE = "base";

    /** The state in which a build can be used. */
    public static final String READY = "ready";

    private static final int LARGEST_POOL = 1000;
    private static final int MOST_TAGS = 1000;

    /** How many warm VMs to keep: at least {@code min} at the template's own size, and at most {@code max} of any. */
    public record PoolSize(int min, int max) {}

    /** A tag, with when it was last moved; never, for a template that comes with Firepit. */
    public record Tagged(Template template, @Nullable Instant movedAt, Optional<PoolSize> pool) {}

    private final BuildTable builds;
    private final TagTable table;
    private final BuiltIns builtIns;
    private final SnapshotKeeper keeper;
    private final Quotas quotas;
    private final Changes changes;
    private volatile Map<Reference, Tagged> tags;

    Templates(
            BuildTable builds,
            TagTable table,
            BuiltIns builtIns,
            SnapshotKeeper keeper,
            Quotas quotas,
            Changes changes) {
        this.changes = changes;
        this.builds = builds;
        this.table = table;
        this.builtIns = builtIns;
        this.keeper = keeper;
        tags = Map.of();
        this.quotas = quotas;
    }

    /** Reads the catalog now, and after each change. */
    public void follow() {
        changes.follow(Changes.Topic.TEMPLATES, this::load);
    }

    private void load() {
        var pools = new HashMap<Reference, PoolSize>();
        table.pools()
                .forEach(pool -> pools.put(
                        new Reference(pool.tenant(), pool.template(), pool.tag()),
                        new PoolSize(pool.least(), pool.most())));
        var loaded = new LinkedHashMap<Reference, Tagged>();
        for (Template template : builtIns.all()) {
            loaded.put(
                    template.reference(),
                    new Tagged(template, null, Optional.ofNullable(pools.get(template.reference()))));
        }
        var byBuild = new HashMap<String, Optional<Template>>();
        // A build that is ready never changes.
        tags.values().stream()
                .map(Tagged::template)
                .filter(template -> template.build() != null)
                .forEach(template -> byBuild.put(template.build(), Optional.of(template)));
        for (Tag tag : table.tags()) {
            var reference = new Reference(tag.tenant(), tag.template(), tag.tag());
            byBuild.computeIfAbsent(tag.build(), id -> ofBuild(reference, id))
                    .map(built -> Template.of(reference, tag.build(), built.disk(), built.blueprint()))
                    .ifPresent(template -> loaded.put(
                            reference, new Tagged(template, tag.movedAt(), Optional.ofNullable(pools.get(reference)))));
        }
        tags = loaded;
    }

    public Optional<Template> find(Reference reference) {
        return tagged(reference)
                .map(Tagged::template)
                .or(() -> Ids.isWellFormed(reference.tag()) ? ofBuild(reference, reference.tag()) : Optional.empty());
    }

    public Template require(TenantId tenant, String field, String text) {
        return Reference.tryParse(tenant, text).flatMap(this::find).orElseThrow(() -> notFound(field, text));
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

    public Optional<Tagged> tagged(Reference reference) {
        return Optional.ofNullable(tags.get(reference));
    }

    /** Every tenant's. */
    public List<Tagged> all() {
        return List.copyOf(tags.values());
    }

    public List<Tagged> tagsOf(TenantId tenant, String name) {
        return tags.values().stream()
                .filter(tag -> tag.template.tenant().equals(Reference.ownerOf(tenant, name)))
                .filter(tag -> tag.template.reference().name().equals(name))
                .toList();
    }

    /** Those that come with Firepit, then all that have a build in any state. */
    public List<String> names(TenantId tenant) {
        return Stream.concat(
                        builtIns.all().stream()
                                .map(template -> template.reference().name()),
                        builds.templates(tenant).stream())
                .toList();
    }

    /** Returns it in its clean form. */
    public String requireName(TenantId tenant, String typed) {
        return Optional.of(Reference.part("template", typed))
                .filter(names(tenant)::contains)
                .orElseThrow(() -> notFound("template", typed));
    }

    /** The disk of a build, which stays until the pin is closed. */
    public SnapshotKeeper.Pin pinDisk(Template template) {
        return keeper.pinNamed(() -> Optional.ofNullable(template.build())
                        .flatMap(id -> builds.find(template.tenant(), id))
                        .map(BuildTable.Row::snapshot))
                .orElseThrow(() -> notFound("template", template.reference()));
    }

    private Optional<Template> ofBuild(Reference reference, String id) {
        return builds.find(reference.tenant(), id)
                .filter(row -> row.template().equals(reference.name()) && row.snapshot() != null)
                .flatMap(row -> DamagedRows.readOrLog(
                        "template " + reference,
                        () -> Template.of(
                                reference,
                                id,
                                requireNonNull(row.snapshot()),
                                Json.ofColumn(requireNonNull(row.blueprint()), Blueprint.class))));
    }

    /** Records that a build is ready, and moves the tags to it. */
    public synchronized void publish(Template built, List<String> names) {
        requireRoomForTags(built.tenant(), built.reference().name(), names);
        String blueprint = new String(Json.bytes(built.blueprint()), UTF_8);
        builds.succeed(
                built.tenant(),
                requireNonNull(built.build()),
                READY,
                built.disk(),
                blueprint,
                built.reference().name(),
                names);
    }

    /** Moves tags to the build that {@code target} names. Running sandboxes are left alone. */
    public synchronized Template tag(TenantId tenant, String target, List<String> names) {
        Template template = require(tenant, "target", target);
        refuseBuiltIn(template.reference().name());
        List<String> clean = names.stream()
                .map(name -> Reference.newTag("tag", name))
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
                .filter(tag -> !tags.containsKey(new Reference(tenant, name, tag)))
                .count();
        if (held + more > MOST_TAGS) {
            throw new FirepitException(QUOTA_EXCEEDED, "a tenant may have %d tags; delete some".formatted(MOST_TAGS));
        }
    }

    /** Their builds stay. */
    public synchronized void untag(TenantId tenant, String name, List<String> names) {
        refuseBuiltIn(name);
        List<String> present = names.stream()
                .map(tag -> requireTag(new Reference(tenant, name, Reference.part("tag", tag)))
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
        keeper.releasing(
                rows.stream().flatMap(row -> Stream.ofNullable(row.snapshot())).toList(), () -> builds.delete(ids));
    }

    /** Without a size, the pool follows the server's settings again. */
    public synchronized void setPool(Reference reference, Optional<PoolSize> size) {
        requireTag(reference);
        size.ifPresentOrElse(
                bounds -> {
                    if (bounds.min < 0 || bounds.min > bounds.max || bounds.max > LARGEST_POOL) {
                        throw FirepitException.invalid(
                                bounds.min < 0 ? "min" : "max",
                                "min is %d and max %d; give 0 <= min <= max <= %d"
                                        .formatted(bounds.min, bounds.max, LARGEST_POOL));
                    }
                    checkQuota(reference, bounds.min);
                    table.setPool(new TagTable.Pool(
                            reference.tenant(), reference.name(), reference.tag(), bounds.min, bounds.max));
                },
                () -> table.deletePool(reference.tenant(), reference.name(), reference.tag()));
    }

    private void checkQuota(Reference reference, int min) {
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

    private Reference requireTag(Reference reference) {
        if (!tags.containsKey(reference)) {
            throw notFound("tag", reference);
        }
        return reference;
    }

    public static void refuseBuiltIn(String name) {
        if (BuiltIns.isName(name)) {
            throw FirepitException.invalid(
                    "template",
                    "'%s' comes with Firepit and can't be changed; build on it under another name".formatted(name));
        }
    }
}
