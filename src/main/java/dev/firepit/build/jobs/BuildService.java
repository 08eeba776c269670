package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.BuildTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.lifecycle.CheckpointPins;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Starts, finds, cancels and deletes builds. */
@Singleton
public final class BuildService {
    private final BuildTable table;
    private final BuildScheduler scheduler;
    private final UploadService uploads;
    private final TemplateService templates;
    private final CheckpointPins checkpoints;
    private final NetworkPolicyService egress;
    private final MemoryBudget budget;
    private final QuotaService quotas;
    private final StepCache cache;

    BuildService(
            BuildTable table,
            BuildScheduler scheduler,
            UploadService uploads,
            TemplateService templates,
            CheckpointPins checkpoints,
            NetworkPolicyService egress,
            MemoryBudget budget,
            QuotaService quotas,
            StepCache cache) {
        this.table = table;
        this.scheduler = scheduler;
        this.uploads = uploads;
        this.templates = templates;
        this.checkpoints = checkpoints;
        this.egress = egress;
        this.budget = budget;
        this.quotas = quotas;
        this.cache = cache;
    }

    /** Starts a build in the background. The template's tags move only when the build is ready. */
    public Build start(BuildTarget target, BuildRequest request) {
        BuildRequest checked = check(target.tenant(), request);
        String id = reserve(target).id();
        scheduler.start(running(target.tenant(), id), checked);
        return get(target.tenant(), id);
    }

    /** Creates a build that waits for its request, for a client that needs the build's id first. */
    public Build reserve(BuildTarget target) {
        budget.requireFits(target.size(VmSize.DEFAULT));
        quotas.requireStorageSpace(target.tenant());
        return get(target.tenant(), scheduler.reserve(target).id());
    }

    /** Starts a reserved build. If the request can't be read or is refused, the build fails. */
    public void start(TenantId tenant, String reserved, Supplier<BuildRequest> request) {
        BuildJob job = running(tenant, reserved);
        try {
            scheduler.start(job, check(tenant, request.get()));
        } catch (FirepitException e) {
            if (!job.hasRequest()) {
                job.stop(Build.State.FAILED, e.getMessage());
            }
            throw e;
        }
    }

    private BuildRequest check(TenantId tenant, BuildRequest request) {
        if (!request.network().ask().isEmpty()) {
            throw FirepitException.invalid(
                    "network.ask",
                    "a build can't wait for approval; allow what it needs, and give ask rules to its sandboxes");
        }
        request.source().uploads().forEach(name -> uploads.require(tenant, name));
        if (request.source() instanceof BuildSource.FromDockerfile source) {
            DockerfileCheck.requireInputs(
                    DockerfileCheck.plan(source.file(), source.args(), source.target()),
                    source.secrets(),
                    request.network());
        }
        if (request.source() instanceof BuildSource.FromCheckpoint source) {
            checkpoints.pin(tenant, source.id()).close();
        }
        return request.with(egress.validate(tenant, "network.", request.network()));
    }

    public Build get(TenantId tenant, String id) {
        return Build.of(row(tenant, id));
    }

    /** Lists builds, newest first. */
    public Page<Build> list(TenantId tenant, Optional<String> template, Optional<String> cursor, int limit) {
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> table.list(tenant, template, after, count).stream()
                        .map(Build::of)
                        .toList(),
                Build::id);
    }

    /** Lists all builds of a template, newest first. */
    public List<Build> of(TenantId tenant, String template) {
        return rowsOf(tenant, template).stream().map(Build::of).toList();
    }

    /** Reads the build log. Once a build is reported as ended, its log is complete. */
    public List<Build.Line> log(TenantId tenant, String id, long after, int limit) {
        RequestLimits.checkRange("limit", limit, 1, Page.MAX_ITEMS);
        scheduler.find(tenant, id).ifPresentOrElse(job -> job.log().flush(), () -> row(tenant, id));
        return table.lines(id, after, limit).stream()
                .map(line -> new Build.Line(line.number(), line.time(), line.kind(), line.text()))
                .toList();
    }

    /** Cancels the build and waits for it to end. It may still succeed if it was about to finish. */
    public Build cancel(TenantId tenant, String id) {
        cancel(running(tenant, id));
        return get(tenant, id);
    }

    private static void cancel(BuildJob job) {
        job.stop(Build.State.CANCELLED, "the build was cancelled");
        WaitLimit.OPERATION.join(job.ended(), "build %s to stop".formatted(job.id()));
    }

    /** Deletes the build and its tags, cancelling it first if it is running. */
    public void delete(TenantId tenant, String id) {
        scheduler.find(tenant, id).ifPresent(BuildService::cancel);
        BuildTable.Row row = row(tenant, id);
        templates.deleteBuilds(tenant, row.template(), List.of(row));
        releaseCache(tenant, row.template());
    }

    /** Deletes the template's builds, tags and cached steps. Its sandboxes and their checkpoints are unharmed. */
    public void deleteTemplate(TenantId tenant, String name) {
        List<String> ids = rowsOf(tenant, name).stream().map(BuildTable.Row::id).toList();
        if (ids.isEmpty()) {
            templates.refuseBuiltIn(tenant, name);
            throw TemplateService.notFound("template", name);
        }
        ids.forEach(id -> scheduler.find(tenant, id).ifPresent(BuildService::cancel));
        templates.deleteBuilds(
                tenant,
                name,
                rowsOf(tenant, name).stream()
                        .filter(row -> ids.contains(row.id()))
                        .toList());
        releaseCache(tenant, name);
    }

    /** Once a template has no builds left, the cache drops what only that template has used. */
    private void releaseCache(TenantId tenant, String template) {
        if (table.list(tenant, Optional.of(template), "", 1).isEmpty()) {
            cache.release(tenant, template);
        }
    }

    public boolean anyInProgress() {
        return !scheduler.all().isEmpty();
    }

    private BuildJob running(TenantId tenant, String id) {
        return scheduler
                .find(tenant, id)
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
