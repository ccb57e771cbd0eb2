package qupath.ext.cervipath.bridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Runs one job on the bridge: feeds it pixels, passes on its progress and returns what it made. */
final class Job {

    private record Wanted(int id, int image, int level, int x, int y, int width, int height) {}

    private record State(
            String id,
            String state,
            String stage,
            int done,
            int total,
            List<Wanted> wanted,
            List<String> warnings,
            String error) {}

    private final Connection connection;
    private final List<? extends PixelSource> images;
    private final String path;
    private final List<Future<?>> supplies = new ArrayList<>();

    private Job(Connection connection, List<? extends PixelSource> images, String id) {
        this.connection = connection;
        this.images = images;
        this.path = "/jobs/" + id;
    }

    static byte[] run(
            Connection connection, String kind, Object request, List<? extends PixelSource> images, Progress progress)
            throws IOException {
        progress.stopIfCancelled();
        var answer = connection.send("POST", "/jobs/" + kind, Connection.JSON, Json.write(request));
        var job = new Job(connection, images, Json.read(answer, State.class).id());
        try {
            return job.finish(progress);
        } finally {
            job.delete();
        }
    }

    private byte[] finish(Progress progress) throws IOException {
        int cores = Runtime.getRuntime().availableProcessors();
        // Closing waits for reads in flight, so that the caller may then close its images.
        try (var readers = Executors.newFixedThreadPool(
                cores, Thread.ofPlatform().name("cervipath-pixels").daemon().factory())) {
            while (true) {
                var state = Json.read(connection.send("GET", path + "?wait=0.25"), State.class);
                progress.stopIfCancelled();
                checkSupplies();
                if (!state.state().equals("running")) {
                    state.warnings().forEach(progress::warn);
                    if (state.error() != null) {
                        throw new CervipathException("verbatim", state.error());
                    }
                    return connection.send("GET", path + "/result");
                }
                state.wanted().forEach(wanted -> supplies.add(readers.submit(() -> supply(wanted))));
                if (state.total() > 0) {
                    progress.update(state.stage(), (double) state.done() / state.total());
                }
            }
        }
    }

    private byte[] supply(Wanted wanted) throws IOException {
        var image = images.get(wanted.image());
        byte[] rgb;
        try {
            rgb = image.read(wanted.level(), wanted.x(), wanted.y(), wanted.width(), wanted.height());
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.image.read", image.describe().name(), error.getMessage());
        }
        return connection.send("PUT", path + "/regions/" + wanted.id(), Connection.BYTES, rgb);
    }

    private void checkSupplies() throws IOException {
        for (var each = supplies.iterator(); each.hasNext(); ) {
            var supply = each.next();
            if (supply.state() == Future.State.FAILED) {
                switch (supply.exceptionNow()) {
                    case IOException lost -> throw lost;
                    case Error fatal -> throw fatal;
                    case Throwable other -> throw (RuntimeException) other;
                }
            } else if (supply.state() == Future.State.SUCCESS) {
                each.remove();
            }
        }
    }

    private void delete() {
        try {
            connection.send("DELETE", path);
        } catch (IOException | CervipathException alreadyGone) {
            // The reason that the job ended is the one to report.
        }
    }
}
