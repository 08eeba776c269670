package dev.firepit.build.jobs;

import static dev.firepit.sandbox.template.CommandDefaults.ROOT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.FileInfo;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.TreeUpload;
import java.io.ByteArrayInputStream;
import java.util.ArrayDeque;
import java.util.List;
import java.util.OptionalInt;

/** Adds accounts by editing the guest's files, since an image may have no program for it. */
final class GuestAccounts {
    private static final int MAX_FOLDERS = 5000;

    private GuestAccounts() {}

    static boolean isCreatable(String name) {
        return name.matches("[a-z_][a-z0-9_-]{0,31}") && !name.equals(ROOT);
    }

    /** The home folder of root, or of an account that this class created. */
    static String home(String name) {
        return name.equals(ROOT) ? "/root" : "/home/" + name;
    }

    /** Creates the account unless it exists. A new account may use sudo without a password, if sudo is installed. */
    static void ensure(GuestFiles files, String name) {
        String users = files.readText(ROOT, "/etc/passwd").orElse("root:x:0:0:root:/root:/bin/sh\n");
        if (NewAccount.isListed(name, users)) {
            return;
        }
        String groups = files.readText(ROOT, "/etc/group").orElse("root:x:0:\n");
        var account = NewAccount.of(name, users, groups);
        files.writeText(ROOT, "/etc/passwd", account.addToPasswd(users, home(name), CommandDefaults.findShell(files)));
        files.writeText(ROOT, "/etc/group", account.addToGroup(groups));
        files.readText(ROOT, "/etc/shadow")
                .ifPresent(shadow -> files.writeText(ROOT, "/etc/shadow", account.addToShadow(shadow)));
        files.mkdir(ROOT, "/home");
        files.mkdir(GuestFiles.withoutPermissionChecks(name), home(name));
        files.write(
                ROOT,
                "/etc/sudoers.d/" + name,
                new ByteArrayInputStream((name + " ALL=(ALL:ALL) NOPASSWD: ALL\n").getBytes(UTF_8)),
                OptionalInt.of(0440));
    }

    /** Lets any account install into {@code /usr/local} and work in {@code /code}, as E2B's templates do. */
    static void openSharedFolders(GuestFiles files) {
        var waiting = new ArrayDeque<>(List.of(files.mkdir(ROOT, "/code"), files.mkdir(ROOT, "/usr/local")));
        try (TreeUpload tree = files.writeTree(ROOT, "/")) {
            for (int count = 0; count < MAX_FOLDERS && !waiting.isEmpty(); count++) {
                FileInfo folder = waiting.remove();
                tree.folder(folder.path(), new TreeUpload.Attributes(ROOT, folder.mode() | 0777, folder.modifiedAt()));
                files.list(ROOT, folder.path()).stream()
                        .filter(entry -> entry.type() == FileInfo.Type.DIRECTORY)
                        .limit(Math.max(0, MAX_FOLDERS - waiting.size()))
                        .forEach(waiting::add);
            }
            tree.finish();
        }
    }
}
