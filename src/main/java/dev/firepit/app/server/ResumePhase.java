package dev.firepit.app.server;

import dev.firepit.sandbox.lifecycle.StartupResumer;
import jakarta.inject.Singleton;

/** Resumes the sandboxes that were parked when the host shut down. */
@Singleton
record ResumePhase(StartupResumer resumer) implements StartupPhase {

    @Override
    public void run() {
        resumer.run();
    }
}
