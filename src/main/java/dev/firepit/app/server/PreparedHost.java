package dev.firepit.app.server;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.tenant.keys.OperatorKey;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What {@link Server} has checked and acquired before it starts Quarkus.
 *
 * @param lock held until the process ends, because after a signal Quarkus returns while the server is still stopping
 * @param job runs once the server is ready; the server stops when it returns, or at a signal
 */
record PreparedHost(
        Settings settings,
        DataFolder.Lock lock,
        ListenAddress listen,
        HostSetup setup,
        Store store,
        OperatorKey operatorKey,
        ServerMode mode,
        Optional<Consumer<RunningServer>> job) {
    DataFolder data() {
        return DataFolder.of(settings);
    }

    boolean isInFleet() {
        return DatabaseUrl.of(settings).isPresent();
    }
}
