package dev.firepit.lab;

/**
 * The suite's shared server under {@code FIREPIT_TEST_FLEET=1}: a fleet of two, where every call goes to a drained host
 * and every sandbox runs on the other. Both are on loopback, where clients expect {@code PORT-ID.localhost}.
 */
record DrainedFrontFleet(FleetServices services, LabServer front, LabServer owner) implements AutoCloseable {
    static boolean isEnabled() {
        return "1".equals(System.getenv("FIREPIT_TEST_FLEET"));
    }

    static DrainedFrontFleet start() {
        var services = FleetServices.start("127.0.0.1");
        var owner = LabServer.start(services.env("owner"));
        var front = LabServer.start(services.env("front"));
        front.api()
                .post("/hosts/"
                        + LabHost.documentOf(front.api(), "front").path("id").asText() + "/drain")
                .expect(200);
        owner.routeClientsThrough(front);
        return new DrainedFrontFleet(services, front, owner);
    }

    @Override
    public void close() {
        try (services;
                front) {
            owner.close();
        }
    }
}
