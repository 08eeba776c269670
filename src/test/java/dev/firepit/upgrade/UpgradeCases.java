package dev.firepit.upgrade;

import java.util.ArrayList;
import java.util.List;

/** Every {@link UpgradeCase}, or the one whose class {@code FIREPIT_TEST_UPGRADE_CASE} names. */
final class UpgradeCases {
    private UpgradeCases() {}

    static List<UpgradeCase> selected() {
        var cases = new ArrayList<UpgradeCase>();
        cases.add(new AutomaticCheckpointsCase());
        cases.add(new ConnectionsCase());
        cases.add(new StoredSamplesCase());
        cases.add(new OverQuotaCase());
        cases.add(new RunningSandboxCase());
        cases.add(new OlderAgentCommandsCase());
        cases.add(new SecretGrantsCase());
        cases.add(new StartCommandCase());
        if (isFiltered()) {
            cases.removeIf(other -> !other.getClass().getSimpleName().equals(selectedName()));
        }
        return cases;
    }

    static boolean isFiltered() {
        return !selectedName().isEmpty();
    }

    private static String selectedName() {
        return System.getenv().getOrDefault("FIREPIT_TEST_UPGRADE_CASE", "");
    }
}
