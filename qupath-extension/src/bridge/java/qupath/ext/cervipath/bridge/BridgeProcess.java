package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonParseException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** One run of {@code cervipath serve}. It ends when this JVM does, since its input then closes. */
final class BridgeProcess implements AutoCloseable {

    static final int PROTOCOL = 1;
    private static final int MOST_SECONDS_TO_START = 180;

    private record Greeting(int port, String token) {}

    private record Version(String version, int protocol) {}

    private final Process process;
    private final Connection connection;

    BridgeProcess(Path python, Progress progress) {
        progress.update(Text.of("progress.starting"), -1);
        var log = Places.log();
        long logStart = Command.prepareLog(log);
        try {
            process = Command.builder(Python.cervipath(python, "serve", "--managed"))
                    .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()))
                    .start();
        } catch (IOException error) {
            throw new CervipathException("error.engine.start", python, error.getMessage(), log);
        }
        try {
            connection = connect(python, progress);
        } catch (IOException | JsonParseException error) {
            close();
            throw new CervipathException("error.engine.start", python, Command.lastWords(log, logStart), log);
        } catch (RuntimeException error) {
            close();
            throw error;
        }
    }

    private Connection connect(Path python, Progress progress) throws IOException {
        var line = new FutureTask<>(() -> process.inputReader(UTF_8).readLine());
        Thread.ofPlatform().daemon().start(line);
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(MOST_SECONDS_TO_START);
        Command.await(() -> line.isDone() || System.nanoTime() > deadline, progress);
        if (line.state() != FutureTask.State.SUCCESS || line.resultNow() == null) {
            throw new IOException("no greeting");
        }
        var greeting = Json.read(line.resultNow().getBytes(UTF_8), Greeting.class);
        var opened = new Connection(greeting.port(), greeting.token());
        var version = Json.read(opened.send("GET", "/version"), Version.class);
        if (version.protocol() != PROTOCOL) {
            throw new CervipathException("error.engine.version", python, version.version());
        }
        return opened;
    }

    Connection connection() {
        return connection;
    }

    ProcessHandle handle() {
        return process.toHandle();
    }

    boolean isAlive() {
        return process.isAlive();
    }

    @Override
    public void close() {
        Command.stop(process);
    }
}
