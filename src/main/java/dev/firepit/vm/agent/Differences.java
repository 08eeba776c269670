package dev.firepit.vm.agent;

import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;

import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * How two disks differ, in the byte order of paths.
 *
 * @param truncated whether there may be more: the list is full, or a folder lay too deep to enter
 */
public record Differences(List<Difference> items, boolean truncated) {
    // Ample for the maximum number of items with ordinary names. With the longest names they would take 400 MiB.
    private static final long MAX_BYTES = 32L << 20;

    static Differences read(AgentCall call, DiffScope scope, Deadline deadline) {
        var items = new ArrayList<Difference>();
        long bytes = 0;
        ReplyFrame reply = call.parse(Function.identity());
        for (; reply.kind() != ReplyFrame.Kind.DONE; reply = call.next(deadline, Function.identity())) {
            bytes += reply.length();
            if (bytes > MAX_BYTES || items.size() == scope.limit()) {
                return new Differences(items, true);
            }
            items.add(Difference.from(reply));
        }
        boolean found = reply.flag();
        if (!found) {
            throw FirepitException.inField(
                    FILE_NOT_FOUND,
                    "path",
                    "neither disk has '%s'; give a path that goes through no symbolic link"
                            .formatted(AgentErrors.printable(scope.path())));
        }
        return new Differences(items, reply.flag());
    }
}
