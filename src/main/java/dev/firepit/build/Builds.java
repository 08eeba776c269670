package dev.firepit.build;

import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.catalog.BuildTable;
import dev.firepit.egress.Egress;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.sandbox.Limits;
import dev.firepit.sandbox.Page;
import dev.firepit.template.Templates;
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

    Builds(
            BuildTable table,
            Jobs jobs,
            Uploads uploads,
            Templates templates,
            Checkpoints checkpoints,
            Egress egress,
            MemoryBudget budget) {
        this.table = table;
        this.jobs = jobs;
        this.uploads = uploads;
        this.templates = templates;
        this.checkpoints = checkpoints;
        this.egress = egress;
        this.budget = budget;
    }

    /** Returns at once. Until the build is ready, the template's tags stay where they are. */
    public Build start(Order order, BuildRequest request) {
        BuildRequest checked = check(request);
        String id = reserve(order).id();
        jobs.start(running(id), checked);
        return get(id);
    }

    /** For a client that needs the id before it can say how to build. */
    public Build reserve(Order order) {
        budget.requireFits(order.size(Size.DEFAULT));
        return get(jobs.reserve(order).id());
    }

    /** A request that can't be read, or is refused, fails the build. */
    public void start(String reserved, Supplier<BuildRequest> request) {
        Job job = running(reserved);
        try {
            jobs.start(job, check(request.get()));
        } catch (FirepitException e) {
            if (!job.hasRequest()) {
                job.stop(Build.State.FAILED, e.getMessage());
            }
            throw e;
        }
    }

    private BuildRequest check(BuildRequest request) {
        request.source().uploads().forEach(uploads::require);
        if (request.source() instanceof Source.FromCheckpoint source) {
            checkpoints.pin(source.id()).close();
        }
        return request.with(egress.check("network.", request.network()));
    }

    public Build get(String id) {
        return Build.of(row(id));
    }

    /** Newest first. */
    public Page<Build> list(Optional<String> template, Optional<String> cursor, int limit) {
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> table.list(template, List.of(), after, count).stream()
                        .map(Build::of)
                        .toList(),
                Build::id);
    }

    /** All of a template's, newest first. */
    public List<Build> of(String template) {
        return rowsOf(template).stream().map(Build::of).toList();
    }

    /** A build that is seen to have ended has all its lines here. */
    public List<Build.Line> log(String id, long after, int limit) {
        Limits.checkRange("limit", limit, 1, Page.MOST_ITEMS);
        jobs.find(id).ifPresentOrElse(job -> job.log().flush(), () -> row(id));
        return table.lines(id, after, limit).stream()
                .map(line -> new Build.Line(line.number(), line.time(), line.kind(), line.text()))
                .toList();
    }

    /** Returns once it has ended, which it may yet do well. */
    public Build cancel(String id) {
        cancel(running(id));
        return get(id);
    }

    private static void cancel(Job job) {
        job.stop(Build.State.CANCELLED, "the build was cancelled");
        job.ended().join();
    }

    /** Its tags go with it. */
    public void delete(String id) {
        jobs.find(id).ifPresent(Builds::cancel);
        BuildTable.Row row = row(id);
        templates.deleteBuilds(row.template(), List.of(row));
    }

    /** Deletes all its builds and tags. Its sandboxes and their checkpoints are unharmed. */
    public void deleteTemplate(String name) {
        Templates.refuseBuiltIn(name);
        List<String> ids = rowsOf(name).stream().map(BuildTable.Row::id).toList();
        if (ids.isEmpty()) {
            throw Templates.notFound("template", name);
        }
        ids.forEach(id -> jobs.find(id).ifPresent(Builds::cancel));
        templates.deleteBuilds(
                name,
                rowsOf(name).stream().filter(row -> ids.contains(row.id())).toList());
    }

    public boolean anyUnderWay() {
        return !jobs.all().isEmpty();
    }

    private Job running(String id) {
        return jobs.find(id)
                .orElseThrow(() ->
                        new FirepitException(WRONG_STATE, "build %s has ended, as %s".formatted(id, row(id).state())));
    }

    private List<BuildTable.Row> rowsOf(String template) {
        return table.list(Optional.of(template), List.of(), "", Integer.MAX_VALUE);
    }

    private BuildTable.Row row(String id) {
        return table.find(id)
                .orElseThrow(() -> new FirepitException(
                        ErrorCode.BUILD_NOT_FOUND,
                        "there is no build '%s'; `%s` lists those of a template"
                                .formatted(id, Hint.command("template inspect NAME"))));
    }
}
