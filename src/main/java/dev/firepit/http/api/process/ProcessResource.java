package dev.firepit.http.api.process;

import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.stream.StreamEvent;
import dev.firepit.http.api.stream.StreamEventWriter;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.RequestOrigin;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.recording.RecordedProcesses;
import dev.firepit.sandbox.recording.Via;
import dev.firepit.sandbox.template.StartRun;
import dev.firepit.vm.agent.GuestProcesses;
import dev.firepit.vm.agent.ProcessOutput;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.core.http.HttpHeaders;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.MediaType;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that run commands, and that control and attach to those that are running. */
@Path("/api/v1/sandboxes/{id}")
@Tag(name = "Commands")
@RunOnVirtualThread
@RegisterForReflection
public final class ProcessResource {
    private static final String JSON = "application/json";
    private static final String WAKE = "false gets a 409 from a sleeping sandbox, whatever its policy.";
    private static final String REATTACH = "Firepit-Reattach";
    private static final String REATTACH_USE =
            "true promises that the client attaches again after any break, so that the"
                    + " command also waits for it when a fleet's host that passes the stream on restarts.";

    private final SandboxService sandboxes;
    private final CurrentCaller caller;

    ProcessResource(SandboxService sandboxes, CurrentCaller caller) {
        this.sandboxes = sandboxes;
        this.caller = caller;
    }

    @RegisterForReflection
    public record ProcessList(@Schema(required = true) List<ProcessDocument> items) {}

    @RegisterForReflection
    public record SignalRequest(
            @Schema(required = true, examples = "SIGINT") @Nullable
            String signal) implements RequestDocument {}

    @POST
    @Path("exec")
    @Operation(operationId = "exec", summary = "Run a command, and wait for it or stream its events")
    @APIResponse(
            responseCode = "200",
            description = "The result; or, if Accept names NDJSON, an event on each line.",
            content = {
                @Content(mediaType = JSON, schema = @Schema(implementation = ExecResult.class)),
                @Content(
                        mediaType = StreamEventWriter.MEDIA_TYPE,
                        schema = @Schema(implementation = CommandEvent.class))
            })
    public void exec(
            @PathParam("id") String id,
            @HeaderParam(REATTACH) @Parameter(description = REATTACH_USE) @Nullable String reattach,
            Command command,
            @Context RoutingContext context) {
        var exchange = HttpExchange.of(context);
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id))) {
            RecordedProcesses processes = access.processes(Via.API);
            if (context.request().headers().getAll(HttpHeaders.ACCEPT).stream()
                    .anyMatch(accept -> accept.contains(StreamEventWriter.MEDIA_TYPE))) {
                stream(exchange, processes.startResumable(command.toSpec(access), command.wholeInput()), reattach);
                return;
            }
            try (ProcessOutput output = processes.startAttached(command.toSpec(access), command.wholeInput())) {
                exchange.whenOver(output::close);
                ExecResult result = ExecResult.collect(output);
                exchange.writer().sendJson(out -> ApiJson.write(result, out));
            }
        }
    }

    @POST
    @Path("processes")
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "startProcess", summary = "Start a command in the background")
    public ProcessDocument start(@PathParam("id") String id, Command command) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id))) {
            return ProcessDocument.of(access.processes(Via.API).start(command.toSpec(access), command.wholeInput()));
        }
    }

    @GET
    @Path("processes")
    @Operation(operationId = "listProcesses", summary = "List the running commands and the kept results")
    public ProcessList list(@PathParam("id") String id) {
        return new ProcessList(callGuest(id, true, GuestProcesses::list).stream()
                .map(ProcessDocument::of)
                .toList());
    }

    @GET
    @Path("processes/{pid}")
    @Operation(operationId = "getProcess", summary = "Get a command's state")
    public ProcessDocument get(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id), wake)) {
            return ProcessDocument.of(access.processes(Via.API).get(pid));
        }
    }

    @GET
    @Path("start-command")
    @Operation(
            operationId = "getStartCommand",
            summary = "Get the start command's process, by whose pid its output is read")
    public ProcessDocument getStartCommand(
            @PathParam("id") String id,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id), wake)) {
            return ProcessDocument.of(StartRun.find(access.guest()));
        }
    }

    @DELETE
    @Path("processes/{pid}")
    @Operation(operationId = "killProcess", summary = "Kill a command and all that descends from it")
    public void kill(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake) {
        runInGuest(id, wake, processes -> processes.signal(pid, GuestSignal.SIGKILL.number()));
    }

    @GET
    @Path("processes/{pid}/output")
    @Operation(operationId = "attachProcess", summary = "Stream a command's events, from an offset to its exit")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = StreamEventWriter.MEDIA_TYPE,
                            schema = @Schema(implementation = CommandEvent.class)))
    public void output(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake,
            @QueryParam("offset") @DefaultValue("0") long offset,
            @HeaderParam(REATTACH) @Parameter(description = REATTACH_USE) @Nullable String reattach,
            @Context RoutingContext context) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id), wake)) {
            stream(HttpExchange.of(context), access.processes(Via.API).attach(pid, offset), reattach);
        }
    }

    @POST
    @Path("processes/{pid}/stdin")
    @Operation(operationId = "writeStdin", summary = "Pass the body to a command's input as it arrives")
    @RequestBody(
            required = false,
            content =
                    @Content(
                            mediaType = MediaType.APPLICATION_OCTET_STREAM,
                            schema = @Schema(type = SchemaType.STRING, format = "binary")))
    @APIResponse(responseCode = "204", description = "No Content")
    public void writeStdin(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake,
            @QueryParam("close") @DefaultValue("false") @Parameter(description = "End the input afterwards.")
                    boolean close,
            @Context RoutingContext context) {
        var exchange = HttpExchange.of(context);
        runInGuest(
                id,
                wake,
                processes -> exchange.whileConnected(() -> processes.writeStdin(pid, exchange.body().stream(), close)));
    }

    @POST
    @Path("processes/{pid}/signal")
    @Operation(operationId = "signalProcess", summary = "Signal a command and all that descends from it")
    @APIResponse(responseCode = "204", description = "No Content")
    public void signal(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake,
            SignalRequest request) {
        GuestSignal signal = GuestSignal.parse(FieldChecks.required("signal", request.signal()));
        runInGuest(id, wake, processes -> processes.signal(pid, signal.number()));
    }

    @POST
    @Path("processes/{pid}/resize")
    @Operation(operationId = "resizeProcess", summary = "Resize a command's terminal")
    @APIResponse(responseCode = "204", description = "No Content")
    public void resize(
            @PathParam("id") String id,
            @PathParam("pid") int pid,
            @QueryParam("wake") @DefaultValue("true") @Parameter(description = WAKE) boolean wake,
            TerminalSize size) {
        runInGuest(id, wake, processes -> processes.resize(pid, size.toWindowSize("")));
    }

    /** Reached only without an upgrade; {@link WebSocketRoutes} takes the rest. */
    @GET
    @Path("pty")
    @Operation(
            operationId = "openTerminal",
            summary = "Open a terminal over a WebSocket",
            description = "Send a Command with pty as the first text message. Binary messages then carry bytes both"
                    + " ways, and {\"type\":\"resize\",\"cols\":80,\"rows\":24} resizes. The server sends a StartEvent,"
                    + " and last an ExitEvent or ErrorEvent. Closing the socket hangs the terminal up.")
    @APIResponse(responseCode = "101", description = "Switching Protocols")
    @SuppressWarnings("DoNotCallSuggester") // Only Quarkus calls it.
    public void openTerminal(@PathParam("id") String id) {
        throw FirepitException.invalid("Upgrade", "is missing; open this route with a WebSocket client");
    }

    private static void stream(HttpExchange exchange, ProcessOutput output, @Nullable String reattach) {
        // A relay of an older release closes the stream in the same way whether it stops or its client leaves.
        boolean mayComeBack =
                "true".equals(reattach) && RequestOrigin.of(exchange.request()).hops() > 0;
        try (output) {
            exchange.whenOver(output::close);
            StreamEventWriter.send(exchange, StreamEvent.started(output.pid()), () -> CommandEvent.of(output.next()));
        } finally {
            if (!mayComeBack && !exchange.wasCutOff()) {
                output.detach();
            }
        }
    }

    private <T> T callGuest(String id, boolean wake, Function<GuestProcesses, T> call) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id), wake)) {
            return call.apply(access.guest().processes());
        }
    }

    private void runInGuest(String id, boolean wake, Consumer<GuestProcesses> call) {
        try (SandboxAccess access = sandboxes.open(caller.sandbox(id), wake)) {
            call.accept(access.guest().processes());
        }
    }
}
