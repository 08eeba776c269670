package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.BuiltInTemplates;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jboss.logging.Logger;

/**
 * Prepares a built-in template for clients that give up on a request after a minute, as E2B's SDKs and most MCP clients
 * do. Its first use can take longer, and they should hear why instead of timing out.
 */
@Singleton
public final class FirstUsePreparer {
    private static final Logger LOG = Logger.getLogger(FirstUsePreparer.class);

    /** Leaves time for the create itself within the client's minute. */
    private static final Duration MAX_WAIT = Duration.ofSeconds(45);

    private static final Duration RETRY_AFTER = Duration.ofSeconds(5);

    private record Work(String template, boolean boots) {}

    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final BuiltInTemplates builtIns;
    private final PoolService pools;
    private final Map<Work, CompletableFuture<Void>> underWay = new ConcurrentHashMap<>();

    FirstUsePreparer(
            TemplateService templates, TemplateSnapshots snapshots, BuiltInTemplates builtIns, PoolService pools) {
        this.templates = templates;
        this.snapshots = snapshots;
        this.builtIns = builtIns;
        this.pools = pools;
    }

    /** Returns once a create can go ahead. If that takes too long, it throws, and the preparation goes on. */
    public void await(TenantId tenant, SandboxRequest request) {
        if (request.checkpoint() != null) {
            return;
        }
        Template template = templates.require(tenant, "template", request.templateOrDefault());
        if (!template.isBuiltIn() || snapshots.isReady(template, request.size(template.size()))) {
            return;
        }
        // No quota has been checked yet, so a size of the caller's choice is left for the create to boot.
        var work = new Work(template.disk(), request.size(template.size()).equals(template.size()));
        CompletableFuture<Void> done = underWay.compute(
                work,
                (_, running) -> running != null && !running.isDone()
                        ? running
                        : CompletableFuture.runAsync(
                                () -> prepare(tenant, template, work.boots), Thread::startVirtualThread));
        try {
            done.get(MAX_WAIT.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof FirepitException known ? known : new IllegalStateException(e);
        } catch (TimeoutException e) {
            throw new FirepitException(
                            NOT_READY,
                            ("the server is building the template %s for its first use, which takes a few minutes and"
                                            + " goes on without this request; try again shortly")
                                    .formatted(template.reference()),
                            e)
                    .retryIn(RETRY_AFTER);
        }
    }

    private void prepare(TenantId tenant, Template template, boolean boots) {
        try {
            builtIns.disk(template);
            if (boots) {
                pools.pinSnapshot(tenant, template, template.size()).close();
            }
        } catch (FirepitException e) {
            // The caller may have stopped waiting.
            LOG.warnf("couldn't prepare the template %s: %s", template.reference(), e.getMessage());
            throw e;
        }
    }
}
