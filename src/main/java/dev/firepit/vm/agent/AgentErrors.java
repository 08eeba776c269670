package dev.firepit.vm.agent;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.util.regex.Pattern;

/**
 * Turns the agent's {@code FAILED} frames into exceptions. The guest supplies only a reason, an errno and a subject
 * such as a path. The message is always written here, because the guest is not trusted.
 */
final class AgentErrors {
    private static final int MAX_SUBJECT_LENGTH = 300;
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

    private static final int EPERM = 1;
    private static final int ENOENT = 2;
    private static final int ESRCH = 3;
    private static final int E2BIG = 7;
    private static final int EAGAIN = 11;
    private static final int ENOMEM = 12;
    private static final int EACCES = 13;
    private static final int EBUSY = 16;
    private static final int EEXIST = 17;
    private static final int EXDEV = 18;
    private static final int ENOTDIR = 20;
    private static final int EISDIR = 21;
    private static final int EINVAL = 22;
    private static final int ENFILE = 23;
    private static final int EMFILE = 24;
    private static final int EFBIG = 27;
    private static final int ENOSPC = 28;
    private static final int EROFS = 30;
    private static final int ENAMETOOLONG = 36;
    private static final int ENOTEMPTY = 39;
    private static final int ELOOP = 40;
    private static final int EOPNOTSUPP = 95;
    private static final int ESTALE = 116;
    private static final int EDQUOT = 122;

    /** The protocol sends these by ordinal, so their order must not change. */
    private enum Reason {
        SYSTEM,
        FILE,
        UNKNOWN_OPERATION,
        MALFORMED,
        REPEATED,
        UNKNOWN_USER,
        CWD,
        EXEC,
        NO_PROCESS,
        STDIN_CLOSED,
        NO_TERMINAL,
        BEYOND_OUTPUT,
        NOT_REGULAR,
        SHRANK,
        WATCH_LIMIT,
        UNMOUNTABLE,
        UNREADABLE,
        PORT_CLOSED
    }

    private final int errno;
    private final String subject;

    private AgentErrors(int errno, String subject) {
        this.errno = errno;
        this.subject = printable(subject);
    }

    static FirepitException from(ReplyFrame reply) {
        Reason reason = reply.choice(Reason.values());
        return new AgentErrors(reply.number(0, 4095), reply.text()).toException(reason);
    }

    /** Shortens untrusted text and replaces its control characters, so that it is safe in a log or on a terminal. */
    static String printable(String text) {
        String cut = text.codePointCount(0, text.length()) > MAX_SUBJECT_LENGTH
                ? text.substring(0, text.offsetByCodePoints(0, MAX_SUBJECT_LENGTH)) + "..."
                : text;
        return UNPRINTABLE.matcher(cut).replaceAll("?");
    }

    static FirepitException noProcess(String pid) {
        return new FirepitException(
                ErrorCode.PROCESS_NOT_FOUND,
                "the sandbox knows no command with pid %s; list its processes".formatted(pid));
    }

    private FirepitException toException(Reason reason) {
        return switch (reason) {
            case SYSTEM -> systemError();
            case FILE -> fileError("path");
            case CWD -> cwdError();
            case EXEC -> execError();
            case UNKNOWN_OPERATION ->
                error(ErrorCode.WRONG_STATE, "this sandbox's agent is too old for the call; create a new sandbox");
            case MALFORMED ->
                error(ErrorCode.GUEST_FAULT, "the guest's agent couldn't read the request; delete the sandbox");
            case REPEATED ->
                error(
                        ErrorCode.GUEST_FAULT,
                        "the connection to the guest broke after the call began; check its effect before trying again");
            case UNKNOWN_USER ->
                fieldError(
                        "user",
                        ErrorCode.UNKNOWN_USER,
                        "the sandbox has no user '%s'; use a name from its /etc/passwd, or a uid");
            case NO_PROCESS -> processError();
            case STDIN_CLOSED ->
                subjectError(
                        ErrorCode.WRONG_STATE,
                        "the input of process %s is closed; write only to a running command that was started with its input open");
            case NO_TERMINAL ->
                subjectError(ErrorCode.WRONG_STATE, "process %s has no terminal; start a command with a pty");
            case BEYOND_OUTPUT ->
                fieldError(
                        "offset",
                        ErrorCode.INVALID_REQUEST,
                        "the command has written only %s bytes; use an offset up to that");
            case NOT_REGULAR ->
                fieldError(
                        "path",
                        ErrorCode.INVALID_REQUEST,
                        "'%s' is a device, socket or pipe; use a command to reach it");
            case SHRANK ->
                subjectError(
                        ErrorCode.WRONG_STATE, "'%s' shrank while it was read; try again when nothing writes to it");
            case WATCH_LIMIT ->
                subjectError(
                        ErrorCode.NO_CAPACITY,
                        "the sandbox ran out of watches at '%s'; watch less, or raise its fs.inotify limits");
            case PORT_CLOSED ->
                subjectError(
                        ErrorCode.PORT_CLOSED,
                        "nothing listens on port %s in the sandbox; start a server there, on localhost or on all addresses");
            case UNMOUNTABLE ->
                subjectError(
                        ErrorCode.SNAPSHOT_DAMAGED,
                        "the filesystem of the %s disk won't mount (errno " + errno + "); try another checkpoint");
            case UNREADABLE ->
                subjectError(
                        ErrorCode.SNAPSHOT_DAMAGED,
                        "'%s' can't be read on one of the disks (errno " + errno + "); give a path that leaves it out");
        };
    }

    private FirepitException processError() {
        return switch (errno) {
            case ESRCH -> noProcess(subject);
            case ESTALE ->
                subjectError(
                        ErrorCode.RESULT_DROPPED,
                        "command %s has ended, and its result was dropped, since a sandbox keeps only those of its last 10,000 background commands; read results sooner, or have commands write them to files");
            default ->
                subjectError(
                        ErrorCode.PROCESS_NOT_FOUND,
                        "the sandbox knows no command with pid %s; its agent is from an older release and forgets all but the last 128 finished commands, so create a new sandbox to keep more");
        };
    }

    private FirepitException cwdError() {
        return switch (errno) {
            case ENOENT ->
                fieldError(
                        "cwd",
                        ErrorCode.INVALID_REQUEST,
                        "the folder '%s' doesn't exist; make it first, or choose another");
            default -> fileError("cwd");
        };
    }

    private FirepitException execError() {
        return switch (errno) {
            case ENOENT, ENOTDIR, ENAMETOOLONG, ELOOP ->
                fieldError(
                        "argv",
                        ErrorCode.COMMAND_NOT_FOUND,
                        "'%s' or its interpreter was not found; install it, or give its full path");
            case E2BIG ->
                fieldError(
                        "argv",
                        ErrorCode.TOO_LARGE,
                        "an argument or variable for '%s' exceeds 128 KiB; pass it as a file or on stdin");
            case EAGAIN, ENOMEM, ENFILE, EMFILE -> systemError();
            default ->
                fieldError(
                        "argv",
                        ErrorCode.COMMAND_NOT_EXECUTABLE,
                        "'%s' can't be executed; it must be a program or start with #!, and the user needs the right to run it");
        };
    }

    private FirepitException fileError(String field) {
        return switch (errno) {
            case ENOENT -> fieldError(field, ErrorCode.FILE_NOT_FOUND, "'%s' doesn't exist; check the path");
            case EPERM, EACCES ->
                fieldError(
                        field,
                        ErrorCode.PERMISSION_DENIED,
                        "the user has no permission for '%s'; change its mode, or act as root");
            case EROFS, EOPNOTSUPP ->
                fieldError(
                        field,
                        ErrorCode.PERMISSION_DENIED,
                        "the filesystem of '%s' takes no new files; choose another place");
            case EEXIST ->
                fieldError(field, ErrorCode.FILE_EXISTS, "'%s' already exists; remove it, or choose another name");
            case ENOTDIR ->
                fieldError(field, ErrorCode.NOT_A_DIRECTORY, "'%s', or a part of it, is not a folder; check the path");
            case EISDIR -> fieldError(field, ErrorCode.IS_A_DIRECTORY, "'%s' is a folder; name a file");
            case ENOTEMPTY ->
                fieldError(field, ErrorCode.DIRECTORY_NOT_EMPTY, "the folder '%s' isn't empty; remove it recursively");
            case ENAMETOOLONG ->
                fieldError(field, ErrorCode.INVALID_REQUEST, "'%s' is too long or too deep; shorten it");
            case ELOOP -> fieldError(field, ErrorCode.INVALID_REQUEST, "the links at '%s' form a loop; remove one");
            case EXDEV ->
                fieldError(
                        field, ErrorCode.INVALID_REQUEST, "'%s' is on another filesystem; use mv or cp in a command");
            case EINVAL ->
                fieldError(
                        field,
                        ErrorCode.INVALID_REQUEST,
                        "that can't be done to '%s', as with moving a folder into itself; check the path");
            case EBUSY ->
                fieldError(field, ErrorCode.WRONG_STATE, "'%s' is a mount point; change it in place with a command");
            case EFBIG -> fieldError(field, ErrorCode.TOO_LARGE, "'%s' is larger than its filesystem allows; split it");
            case ENOSPC, EDQUOT ->
                subjectError(
                        ErrorCode.GUEST_DISK_FULL,
                        "the sandbox has no room for '%s'; remove files, or resize it to a larger diskMib");
            default -> systemError();
        };
    }

    private FirepitException systemError() {
        return switch (errno) {
            case EAGAIN, ENOMEM, ENFILE, EMFILE, ENOSPC ->
                subjectError(
                        ErrorCode.NO_CAPACITY,
                        "the sandbox is out of memory, processes or open files at '%s'; kill some of its commands");
            default ->
                error(
                        ErrorCode.GUEST_FAULT,
                        "the guest failed at '%s' with errno %d; try again, or delete the sandbox"
                                .formatted(subject, errno));
        };
    }

    private FirepitException fieldError(String field, ErrorCode code, String sentence) {
        return FirepitException.inField(code, field, sentence.replace("%s", subject));
    }

    private FirepitException subjectError(ErrorCode code, String sentence) {
        return error(code, sentence.replace("%s", subject));
    }

    private static FirepitException error(ErrorCode code, String sentence) {
        return new FirepitException(code, sentence);
    }
}
