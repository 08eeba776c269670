package dev.firepit.cli;

import dev.firepit.server.Hardening;
import dev.firepit.server.HostChecks;
import dev.firepit.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "doctor", description = "Checks the host, and names the fix for each fault.")
final class DoctorCommand implements Callable<Integer> {
    @Option(names = "--settings", description = "Check only the settings.")
    private boolean settingsOnly;

    @Override
    public Integer call() {
        var settings = Settings.load();
        List<HostChecks.Finding> findings = settingsOnly ? List.of(HostChecks.settings(settings)) : checkAll(settings);
        for (var finding : findings) {
            System.out.printf("%-8s %s%n", finding.level().name().toLowerCase(Locale.ROOT), finding.text());
        }
        return anyFault(findings) ? 1 : 0;
    }

    private static List<HostChecks.Finding> checkAll(Settings settings) {
        var findings = new ArrayList<>(HostChecks.run(settings));
        if (!anyFault(findings)) {
            findings.add(HostChecks.slot());
        }
        findings.add(HostChecks.image(settings));
        findings.addAll(Hardening.check(settings));
        return findings;
    }

    private static boolean anyFault(List<HostChecks.Finding> findings) {
        return findings.stream().anyMatch(finding -> finding.level() == HostChecks.Level.FAULT);
    }
}
