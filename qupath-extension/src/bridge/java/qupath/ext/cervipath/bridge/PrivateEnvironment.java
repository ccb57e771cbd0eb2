package qupath.ext.cervipath.bridge;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** A Python environment for one wheel. It counts only once its last step has left a mark. */
public final class PrivateEnvironment {

    private final String wheelName;
    private final byte[] wheel;
    private final Path folder;
    private final Path mark;

    public PrivateEnvironment(String wheelName, byte[] wheel) {
        this.wheelName = wheelName;
        this.wheel = wheel.clone();
        folder = Places.home().resolve("engine-" + Uv.sha256(wheel).substring(0, 8));
        mark = folder.resolve("ready");
    }

    public Path folder() {
        return folder;
    }

    public Optional<Path> python() {
        return Files.exists(mark) ? Python.in(folder.resolve("env")) : Optional.empty();
    }

    public Path setUp(Progress progress) {
        return setUp(Uv::get, progress);
    }

    Path setUp(BiFunction<Path, Progress, Path> uvSource, Progress progress) {
        return locked(() -> {
            if (python().isEmpty()) {
                Disk.delete(folder);
                try {
                    install(uvSource, progress);
                } finally {
                    if (!Files.exists(mark)) {
                        Disk.delete(folder);
                    }
                }
            }
        });
    }

    private synchronized Path locked(Runnable work) {
        Disk.makeFolder(Places.home());
        try (var lock = FileChannel.open(
                Places.home().resolve("set-up.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            if (lock.tryLock() == null) {
                throw new CervipathException("error.setup.busy");
            }
            work.run();
            return python().orElseThrow();
        } catch (IOException error) {
            throw new CervipathException("error.write", Places.home(), error);
        }
    }

    private void install(BiFunction<Path, Progress, Path> uvSource, Progress progress) {
        var environment = folder.resolve("env");
        var uv = prepare(uvSource, progress);
        var wanted = Uv.isUnset("UV_PYTHON") ? Uv.python() : System.getenv("UV_PYTHON");
        Command.run(
                Text.of("setup.python"),
                List.of(uv, "venv", "--no-project", "--python", wanted, environment.toString()),
                variables(),
                progress);
        var python =
                Python.in(environment).orElseThrow(() -> new CervipathException("error.python.missing", environment));
        Command.run(Text.of("setup.packages"), installing(uv, python), variables(), progress);
        // This proves the install, and compiles the inner loops so that the first real slide is not slow.
        var demo = Python.cervipath(python, "demo", "--out", scratch().resolve("demo").toString());
        Command.run(Text.of("setup.check"), demo, Map.of(), progress);
        Disk.delete(scratch());
        Disk.write(mark, new byte[0]);
    }

    /** Returns uv. */
    private String prepare(BiFunction<Path, Progress, Path> uvSource, Progress progress) {
        Disk.write(scratch().resolve(wheelName), wheel);
        return uvSource.apply(scratch(), progress).toString();
    }

    /** Wheels only: few users have a compiler, and an older wheel serves where the newest has none. */
    private List<String> installing(String uv, Path python) {
        var requirement = "cervipath @ " + scratch().resolve(wheelName).toUri();
        return List.of(uv, "pip", "install", "--only-binary", ":all:", "--python", python.toString(), requirement);
    }

    /** All that uv fetches stays in this folder. UV_NATIVE_TLS is an older uv's name for UV_SYSTEM_CERTS. */
    private Map<String, String> variables() {
        return Map.of(
                "UV_CACHE_DIR", scratch().resolve("cache").toString(),
                "UV_PYTHON_INSTALL_DIR", folder.resolve("python").toString(),
                "UV_SYSTEM_CERTS", "true",
                "UV_NATIVE_TLS", "true",
                "NO_COLOR", "1");
    }

    private Path scratch() {
        return folder.resolve("scratch");
    }
}
