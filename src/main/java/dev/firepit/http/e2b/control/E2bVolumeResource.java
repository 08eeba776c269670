package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import dev.firepit.volume.VolumeService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's volumes, which are the native ones, found by id. {@link VolumeContentHandler} serves their files. */
@Path("/volumes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bVolumeResource {
    private static final String VOLUME = "/volumes/([^/]+)";

    private final VolumeService volumes;
    private final SandboxTokens tokens;
    private final CurrentCaller caller;

    E2bVolumeResource(VolumeService volumes, SandboxTokens tokens, CurrentCaller caller) {
        this.volumes = volumes;
        this.tokens = tokens;
        this.caller = caller;
    }

    @RegisterForReflection
    public record NewVolume(@Nullable String name) implements E2bRequest {}

    @RegisterForReflection
    public record VolumeInfo(String volumeID, String name) {}

    @RegisterForReflection
    public record VolumeAndToken(String volumeID, String name, String token) {}

    @POST
    @ResponseStatus(201)
    @E2bOperation("/volumes")
    public VolumeAndToken create(NewVolume body) {
        try {
            return withToken(volumes.create(caller.tenant(), E2bRequest.required("name", body.name), null));
        } catch (FirepitException e) {
            throw e.code() == ErrorCode.NAME_TAKEN
                    ? new FirepitException(ErrorCode.INVALID_REQUEST, e.getMessage())
                    : e;
        }
    }

    /** E2B's clients expect them all in one reply. */
    @GET
    @E2bOperation("/volumes")
    public List<VolumeInfo> list() {
        var all = new ArrayList<VolumeInfo>();
        Optional<String> cursor = Optional.empty();
        do {
            Page<Volume> page = volumes.list(caller.tenant(), cursor, Page.MAX_ITEMS);
            page.items().forEach(volume -> all.add(new VolumeInfo(volume.id(), volume.name())));
            cursor = Optional.ofNullable(page.next());
        } while (cursor.isPresent());
        return all;
    }

    @GET
    @Path("{id}")
    @E2bOperation(VOLUME)
    public VolumeAndToken get(@PathParam("id") String id) {
        return withToken(volumes.withId(caller.tenant(), id));
    }

    @DELETE
    @Path("{id}")
    @E2bOperation(VOLUME)
    public void delete(@PathParam("id") String id) {
        volumes.delete(volumes.withId(caller.tenant(), id));
    }

    /** The token gives every right to the files, so a key that only reads gets an empty one. */
    private VolumeAndToken withToken(Volume volume) {
        String token = caller.caller().has(Scope.USE) ? tokens.of(SandboxTokens.Use.VOLUME, volume.id()) : "";
        return new VolumeAndToken(volume.id(), volume.name(), token);
    }
}
