package dev.firepit.app.server;

/**
 * One step of the server's start. {@link ServerLifecycle} lists the phases in order, and creates each one only when the
 * one before it has finished. So the services that a phase has injected may rely on every earlier phase, above all on
 * a migrated catalog. A phase registers whatever must be undone with {@link ShutdownSteps}.
 */
interface StartupPhase {
    void run();
}
