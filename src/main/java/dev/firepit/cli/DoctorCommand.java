package dev.firepit.cli;

import dev.firepit.server.HostChecks;
import dev.firepit.settings.Settings;
import java.util.ArrayList;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(name = "doctor", description = "Checks the host, and names the fix for each fault.")
final class DoctorCommand implements Callable<Integer> {
    @Override
    public Integer call() {
        var settings = Settings.load();
        var findings = new ArrayList<>(HostChecks.run(settings));
        if (findings.stream().noneMatch(finding -> finding.level() == HostChecks.Level.FAULT)) {
            findings.add(HostChecks.slot());
        }
        findings.add(HostChecks.image(settings));
        for (var finding : findings) {
            System.out.printf("%-8s %s%n", finding.level().name().toLowerCase(Locale.ROOT), finding.text());
        }
        return findings.stream().anyMatch(finding -> finding.level() == HostChecks.Level.FAULT) ? 1 : 0;
    }
}
