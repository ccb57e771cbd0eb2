package qupath.ext.cervipath.bridge;

import java.nio.file.Path;

/** Where the extension keeps its own files: on the local disk, in a folder that needs no admin rights. */
public final class Places {

    static final boolean WINDOWS = System.getProperty("os.name").startsWith("Windows");
    static final boolean MAC = System.getProperty("os.name").startsWith("Mac");

    private Places() {}

    public static Path home() {
        var chosen = System.getenv("CERVIPATH_HOME");
        if (chosen != null && !chosen.isBlank()) {
            return Path.of(chosen).toAbsolutePath();
        }
        var user = Path.of(System.getProperty("user.home"));
        if (WINDOWS) {
            var local = System.getenv("LOCALAPPDATA");
            return (local == null ? user.resolve("AppData/Local") : Path.of(local)).resolve("Cervipath");
        }
        return user.resolve(MAC ? "Library/Application Support/Cervipath" : ".local/share/cervipath");
    }

    public static Path log() {
        return home().resolve("engine.log");
    }
}
