package dev.firepit.app.cli.options;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.http.api.sandbox.SandboxDocument;
import dev.firepit.sandbox.SandboxNames;

/** Checks an id or a name before it goes into a route, where an empty one or {@code ..} would name another route. */
public final class SandboxIds {
    private SandboxIds() {}

    public static boolean isWellFormed(String id) {
        return id.matches("[a-z0-9]+");
    }

    public static String check(String id) {
        if (!isWellFormed(id) && !SandboxNames.isName(id)) {
            throw new FirepitException(
                    SANDBOX_NOT_FOUND,
                    "'%s' is no sandbox id or name; `%s` lists them".formatted(id, Hint.command("ls")));
        }
        return id;
    }

    /** Looks a name up once, for a command whose later calls must reach the same sandbox. */
    public static String resolve(ApiClient api, String idOrName) {
        return SandboxNames.isName(idOrName)
                ? api.get(route("/sandboxes/%s", idOrName), SandboxDocument.class)
                        .document()
                        .id()
                : check(idOrName);
    }
}
