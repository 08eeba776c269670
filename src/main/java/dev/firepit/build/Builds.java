package dev.firepit.build;

import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.catalog.BuildTable;
import dev.firepit.catalog.Page;
import dev.firepit.catalog.TenantId;
import dev.firepit.egress.Egress;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.sandbox.Limits;
import dev.firepit.template.Templates;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Starts, finds, cancels and deletes builds. */
@Singleton
public final class Builds {
    private final BuildTable table;
    private final Jobs jobs;
    private final Uploads uploads;
    private final Templates templates;
    private final Checkpoints checkpoints;
    private final Egress egress;
    private final MemoryBudget budget;
    private final Quotas quotas;

    Builds(
            BuildTable table,
            Jobs jobs,
            Uploads uploads,
            Templates templates,
            Checkpoints checkpoints,
            Egress egress,
            MemoryBudget budget,
            Quotas quotas) {
        this.table = table;
        this.jobs = jobs;
        this.uploads = uploads;
        this.templates = templates;
        this.checkpoints = checkpoints;
        this.egress = egress;
        this.budget = budget;
        this.quotas = quotas;
    }

    /** Returns at once. Until the build is ready, the template's tags stay where they are. */
    public Build start(Order order, BuildRequest request) {
        BuildRequest checked = check(order.tenant(), request);
        String id = reserve(order).id();
        jobs.start(running(order.tenant(), id), checked);
        return get(order.tenant(), id);
    }

    /** For a client that needs the id before it can say how to build. */
    public Build reserve(Order order) {
        budget.requireFits(order.size(Size.DEFAULT));
        quotas.requireRoom(order.tenant());
        return get(order.tenant(), jobs.reserve(order).id());
    }

    /** A request that can't be read, or is refused, fails the build. */
    public void start(TenantId tenant, String reserved, Supplier<BuildRequest> request) {
        Job job = running(tenant, reserved);
        try {
            jobs.start(job, check(tenant, request.get()));
        } catch (FirepitException e) {
            if (!job.hasRequest()) {
                job.stop(Build.State.FAILED, e.getMessage());
            }
            throw e;
        }
    }

    private BuildRequest check(TenantId tenant, BuildRequest request) {
        request.source().uploads().forEach(name -> uploads.require(tenant, name));
        if (request.source() instanceof Source.FromCheckpoint source) {
            checkpoints.pin(tenant, source.id()).close();
        }
        return request.with(egress.check(tenant, "network.", request.network()));
    }

    public Build get(TenantId tenant, String id) {
        return Build.of(row(tenant, id));
    }

    /** Newest first. */
    public Page<Build> list(TenantId tenant, Optional<String> template, Optional<String> cursor, int limit) {
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> table.list(tenant, template, after, count).stream()
                        .map(Build::of)
                        .toList(),
                Build::id);
    }

    /** All of a template's, newest first. */
    public List<Build> of(TenantId tenant, String template) {
        return rowsOf(tenant, template).stream().map(Build::of).toList();
    }

    /** A build that is seen to have ended has all its lines here. */
    public List<Build.Line> log(TenantId tenant, String id, long after, int limit) {
        Limits.checkRange("limit", limit, 1, Page.MOST_ITEMS);
        jobs.find(tenant, id).ifPresentOrElse(job -> job.log().flush(), () -> row(tenant, id));
        return table.lines(id, after, limit).stream()
                .map(line -> new Build.Line(line.number(), line.time(), line.kind(), line.text()))
                .toList();
    }

    /** Returns once it has ended, which it may yet do well. */
    public Build cancel(TenantId tenant, String id) {
        cancel(running(tenant, id));
        return get(tenant, id);
    }

    private static void cancel(Job job) {
        job.stop(Build.State.CANCELLED, "the build was cancelled");
        job.ended().join();
    }

    /** Its tags go with it. */
    public void delete(TenantId tenant, String id) {
        jobs.find(tenant, id).ifPresent(Builds::cancel);
        BuildTable.Row row = row(tenant, id);
        templates.deleteBuilds(tenant, row.template(), List.of(row));
    }

    /** Deletes all its builds and tags. Its sandboxes and their checkpoints are unharmed. */
    public void deleteTemplate(TenantId tenant, String name) {
        Templates.refuseBuiltIn(name);
        List<String> ids = rowsOf(tenant, name).stream().map(BuildTable.Row::id).toList();
        if (ids.isEmpty()) {
            throw Templates.notFound("template", name);
        }
        ids.forEach(id -> jobs.find(tenant, id).ifPresent(Builds::cancel));
        templates.deleteBuilds(
                tenant,
                name,
                rowsOf(tenant, name).stream()
                        .filter(row -> ids.contains(row.id()))
                        .toList());
    }

    public boolean anyUnderWay() {
        return !jobs.all().isEmpty();
    }

    private Job running(TenantId tenant, String id) {
        return jobs.find(tenant, id)
                .orElseThrow(() -> new FirepitException(
                        WRONG_STATE,
                        "build %s has ended, as %s"
                                .formatted(id, row(tenant, id).state())));
    }

    private List<BuildTable.Row> rowsOf(TenantId tenant, String template) {
        return table.list(tenant, Optional.of(template), "", Integer.MAX_VALUE);
    }

    private BuildTable.Row row(TenantId tenant, String id) {
        return table.find(tenant, id)
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.BUILD_NOT_FOUND,
                        "there is no build '%s'; `%s` lists those of a template"
                                .formatted(id, Hint.command("template inspect NAME"))));
    }
}
