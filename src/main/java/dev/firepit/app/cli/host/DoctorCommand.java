package dev.firepit.app.cli.host;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.app.client.SimpleRequests;
import dev.firepit.app.doctor.DoctorReport;
import dev.firepit.app.doctor.FullCheck;
import dev.firepit.app.server.HardeningChecks;
import dev.firepit.app.server.HostChecks;
import dev.firepit.app.server.HostChecks.Finding;
import dev.firepit.app.server.HostChecks.Level;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostSignal;
import dev.firepit.base.settings.Settings;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.fleet.storage.BucketStorage;
import dev.firepit.http.api.process.ExecResult;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code firepit doctor} command. */
@Command(name = "doctor", description = "Checks the host, and names the fix for each fault.")
public final class DoctorCommand implements Callable<Integer> {
    @Option(names = "--settings", description = "Check only the settings.")
    private boolean settingsOnly;

    @Option(names = "--sandbox", description = "Also have the server run a command in a new sandbox.")
    private boolean sandbox;

    @Option(
            names = "--full",
            description = "Also take this host through Firepit's features in a scratch folder, and print a report"
                    + " that holds no secret.")
    private boolean full;

    @Option(names = "--json", description = "Print the report as JSON.")
    private boolean json;

    @Override
    public Integer call() {
        if (settingsOnly && full) {
            throw FirepitException.invalid("--settings", "can't go with --full; give one of them");
        }
        var settings = Settings.load();
        List<Finding> findings = settingsOnly ? List.of(checkSettings(settings)) : checkAll(settings);
        if (!full && !json) {
            findings.forEach(finding -> System.out.println(DoctorReport.line(finding.level(), finding.text())));
            return anyFault(findings) ? 1 : 0;
        }
        var report = new DoctorReport(settings, findings);
        if (full) {
            var check = new FullCheck(settings, report, Printer::note);
            HostSignal.trap(Set.of(HostSignal.SIGHUP, HostSignal.SIGINT, HostSignal.SIGTERM), check::interrupt);
            check.run();
        }
        System.out.println(json ? report.json() : report.text());
        return report.hasPassed() ? 0 : 1;
    }

    /**
     * Checks the bucket's settings only if a database is set, since a command that lacks the database's credential
     * lacks the bucket's keys too.
     */
    private static Finding checkSettings(Settings settings) {
        try {
            settings.server().databaseUrl().ifPresent(_ -> BucketStorage.check(settings));
            return HostChecks.settings(settings);
        } catch (FirepitException e) {
            return new Finding(Level.FAULT, e.getMessage());
        }
    }

    private List<Finding> checkAll(Settings settings) {
        var findings = new ArrayList<>(HostChecks.run(settings));
        if (!anyFault(findings)) {
            findings.add(HostChecks.slot());
            HostChecks.unaskedEmulation(settings).ifPresent(findings::add);
        }
        findings.add(HostChecks.image(settings));
        findings.addAll(HardeningChecks.check(settings));
        if (sandbox && !anyFault(findings)) {
            findings.add(trySandbox(settings));
        }
        return findings;
    }

    private static Finding trySandbox(Settings settings) {
        try (var server = ServerConnection.findOrStart();
                var undo = new Undo()) {
            var api = server.api();
            SandboxDocument made = api.post("/sandboxes", SimpleRequests.sandboxWithTtl(900), SandboxDocument.class)
                    .document();
            String route = "/sandboxes/" + made.id();
            undo.add(() -> api.delete(route));
            ApiReply<ExecResult> result =
                    api.post(route + "/exec", SimpleRequests.shellCommand("echo $((6 * 7))"), ExecResult.class);
            return result.document().stdout().equals("42\n")
                    ? ranOn(made.host(), settings)
                    : new Finding(Level.FAULT, "a command in a sandbox gave " + result.compactJson());
        } catch (FirepitException e) {
            return new Finding(
                    e.code().isOutOfCapacity() ? Level.WARNING : Level.FAULT,
                    "no sandbox ran a command: " + e.getMessage());
        }
    }

    private static Finding ranOn(String host, Settings settings) {
        return HostIdentity.ofMember(DataFolder.of(settings))
                        .filter(own -> !own.equals(host))
                        .isEmpty()
                ? new Finding(Level.OK, "a sandbox ran a command")
                : new Finding(
                        Level.WARNING,
                        "a sandbox ran a command, but on host %s, as when this one is draining or has no warm VM"
                                .formatted(host));
    }

    private static boolean anyFault(List<Finding> findings) {
        return findings.stream().anyMatch(finding -> finding.level() == Level.FAULT);
    }
}
