package dev.firepit.app.server;

import dev.firepit.fleet.storage.BucketStorage;
import jakarta.inject.Singleton;

/** Connects a fleet's host to the bucket that stores its snapshots. */
@Singleton
record BucketPhase(BucketStorage bucket, ShutdownSteps shutdown) implements StartupPhase {

    @Override
    public void run() {
        shutdown.add(bucket::close);
        bucket.start();
    }
}
