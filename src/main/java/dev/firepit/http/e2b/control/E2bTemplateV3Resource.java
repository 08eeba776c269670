package dev.firepit.http.e2b.control;

import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import org.jboss.resteasy.reactive.ResponseStatus;

/** The third version of E2B's template routes, which reserves a build. */
@Path("/v3/templates")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bTemplateV3Resource {
    private final E2bBuildResource builds;

    E2bTemplateV3Resource(E2bBuildResource builds) {
        this.builds = builds;
    }

    @POST
    @ResponseStatus(202)
    @E2bOperation("/v3/templates")
    public E2bBuildResource.ReservedBuild reserveBuild(E2bBuildResource.NewTemplate body) {
        return builds.reserve(body);
    }
}
