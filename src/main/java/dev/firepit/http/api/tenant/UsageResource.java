package dev.firepit.http.api.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.sandbox.SandboxResource;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ResponseWriter;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.usage.UsagePeriod;
import dev.firepit.tenant.usage.UsageQuery;
import dev.firepit.tenant.usage.UsageService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The route that reports usage. */
@Path("/api/v1/usage")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class UsageResource {
    private static final String FROM = "A date in UTC, or an RFC 3339 time. Default: the start of the month.";
    private static final String TO = "The same, and exclusive. Default: now.";
    private static final String PERIOD = "hour, day or month, in UTC. Default: one total.";
    private static final String LABEL = "Only sandboxes that had this label, as key=value. Repeat it for several.";
    private static final String BY_LABEL = "A line for each value of this label. Repeat it for several.";

    private final UsageService usage;
    private final CurrentCaller caller;

    UsageResource(UsageService usage, CurrentCaller caller) {
        this.usage = usage;
        this.caller = caller;
    }

    @GET
    @RequiresScope(Scope.READ)
    @Operation(
            operationId = "getUsage",
            summary = "Report what was used; for an operator who names no tenant, by all of them")
    @APIResponse(
            responseCode = "200",
            description = "The report, in the format that was asked for.",
            content = {
                @Content(mediaType = "application/json", schema = @Schema(implementation = UsageDocument.class)),
                @Content(mediaType = UsageCsv.MEDIA_TYPE, schema = @Schema(type = SchemaType.STRING))
            })
    public void get(
            @QueryParam("from") @Parameter(description = FROM) @Nullable String from,
            @QueryParam("to") @Parameter(description = TO) @Nullable String to,
            @QueryParam("period") @Parameter(description = PERIOD) @Nullable String period,
            @QueryParam("label") @Parameter(description = LABEL) List<String> labels,
            @QueryParam("byLabel") @Parameter(description = BY_LABEL) List<String> byLabels,
            @QueryParam("bySandbox") @DefaultValue("false") boolean bySandbox,
            @QueryParam("format") @DefaultValue("json") @Parameter(description = "json or csv.") String format,
            @Context RoutingContext context) {
        if (!format.matches("json|csv")) {
            throw FirepitException.invalid("format", "must be json or csv");
        }
        if (byLabels.stream().anyMatch(name -> name.contains("="))) {
            throw FirepitException.invalid("byLabel", "takes a label's name, without a value");
        }
        var query = new UsageQuery(
                Optional.ofNullable(from).map(text -> time("from", text)),
                Optional.ofNullable(to).map(text -> time("to", text)),
                period == null ? UsagePeriod.WHOLE : UsagePeriod.parse(period),
                SandboxResource.labels(labels),
                byLabels,
                bySandbox);
        UsageDocument report = UsageDocument.of(usage.report(caller.caller(), query));
        ResponseWriter writer = HttpExchange.of(context).writer();
        if (format.equals("csv")) {
            byte[] csv = UsageCsv.of(report, byLabels, bySandbox).getBytes(UTF_8);
            writer.send(200, UsageCsv.MEDIA_TYPE + "; charset=utf-8", csv);
        } else {
            writer.sendJson(out -> ApiJson.write(report, out));
        }
    }

    private static Instant time(String field, String text) {
        var wrong = "must be a date such as 2026-03-01, or a time such as 2026-03-01T09:00:00Z; in a URL, + is %2B";
        if (!text.matches("\\d{4}-.*")) {
            throw FirepitException.invalid(field, wrong);
        }
        try {
            return text.contains(":")
                    ? OffsetDateTime.parse(text).toInstant().truncatedTo(ChronoUnit.MILLIS)
                    : LocalDate.parse(text).atStartOfDay(ZoneOffset.UTC).toInstant();
        } catch (DateTimeException e) {
            throw FirepitException.invalid(field, wrong);
        }
    }
}
