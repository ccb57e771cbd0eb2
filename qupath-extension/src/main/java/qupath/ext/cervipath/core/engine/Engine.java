package qupath.ext.cervipath.core.engine;

import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import javafx.beans.property.StringProperty;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.BridgePool;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.PrivateEnvironment;
import qupath.ext.cervipath.bridge.Python;
import qupath.lib.common.GeneralTools;
import qupath.lib.gui.prefs.PathPrefs;

/** The one bridge that this QuPath uses, and the Python that runs it. */
public final class Engine {

    private static final StringProperty LOCATION = PathPrefs.createPersistentPreference("cervipath.python", "");
    private static final PrivateEnvironment PRIVATE = new PrivateEnvironment(
            "cervipath-" + GeneralTools.getPackageVersion(Engine.class) + "-py3-none-any.whl",
            Resources.read("engine.whl"));
    private static final Bridge BRIDGE = new Bridge(Engine::python);

    public static final BridgePool POOL = new BridgePool(Engine::python);

    private Engine() {}

    public static Bridge bridge() {
        return BRIDGE;
    }

    /** The preference that names an existing install or an offline bundle. */
    public static StringProperty location() {
        return LOCATION;
    }

    public static PrivateEnvironment privateEnvironment() {
        return PRIVATE;
    }

    public static boolean needsSetUp() {
        return chosenLocation().isEmpty() && PRIVATE.python().isEmpty();
    }

    private static Optional<String> chosenLocation() {
        return Stream.of(System.getenv("CERVIPATH_PYTHON"), LOCATION.get())
                .filter(location -> location != null && !location.isBlank())
                .findFirst();
    }

    private static Path python() {
        return chosenLocation()
                .map(Python::at)
                .or(PRIVATE::python)
                .or(Python::onPath)
                .orElseThrow(() -> new CervipathException("error.python.none"));
    }
}
