package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Against the real Python engine. */
@Timeout(600)
class BridgeTest {

    @TempDir
    static Path folder;

    private static final Bridge BRIDGE = new Bridge(Biopsy::python);
    private static final Bridge.CellRectangle CELLS = new Bridge.CellRectangle(90, 20, 70, 50);
    private static Biopsy biopsy;
    private static Classifier classifier;

    @BeforeAll
    static void train() {
        biopsy = Biopsy.make(folder);
        var file = folder.resolve("my classifier.json");
        Disk.write(
                file,
                BRIDGE.train(List.of(new Bridge.Annotated(biopsy, biopsy.annotations())),
                        new Bridge.Method("texture", 3, null, null),
                        Progress.NONE));
        classifier = BRIDGE.open(file, Progress.NONE);
    }

    @AfterAll
    static void stop() {
        var process = BRIDGE.process();
        BRIDGE.close();
        assertFalse(process.map(ProcessHandle::isAlive).orElse(false));
    }

    @Test
    void gradesAndExportsWithTheTrainedClassifier() {
        assertEquals(Uv.sha256(Disk.read(classifier.file())), classifier.facts().sha256());
        assertNull(classifier.facts().cannotGrade());
        var files = BRIDGE.grade(classifier, biopsy, Progress.NONE);
        var result = Json.read(files.get("result.json"), JsonObject.class);
        assertEquals("HSIL", result.get("grade").getAsString());

        var folders = new HashMap<String, byte[]>();
        files.forEach((name, content) -> folders.put("1/" + name, content));
        var summary = BRIDGE.summary(folders, Progress.NONE);
        assertTrue(new String(summary.get("summary.csv"), UTF_8).contains("côlon & 50%.tif,HSIL,"));
    }

    @Test
    void classifiesEveryCell() {
        var labels = BRIDGE.classify(classifier, biopsy, CELLS);
        assertEquals(CELLS.width() * CELLS.height(), labels.length);
        assertTrue(IntStream.range(0, labels.length)
                        .map(index -> labels[index])
                        .distinct()
                        .count()
                > 2);
    }

    @Test
    void cancellingFreesTheJobsPlace() {
        for (int attempt = 0; attempt < 10; attempt++) {
            var cancelled = new AtomicBoolean();
            var progress = new Progress() {
                @Override
                public void update(String message, double fraction) {}

                @Override
                public boolean isCancelled() {
                    return cancelled.get();
                }
            };
            assertThrows(
                    CancellationException.class,
                    () -> BRIDGE.grade(classifier, biopsy.onRead(() -> cancelled.set(true)), progress));
        }
    }

    @Test
    void aKilledEngineIsReportedAndRestarts() {
        var before = BRIDGE.classify(classifier, biopsy, CELLS);
        var process = BRIDGE.process().orElseThrow();
        var killing = biopsy.onRead(() -> {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        });
        var error = assertThrows(CervipathException.class, () -> BRIDGE.grade(classifier, killing, Progress.NONE));
        assertTrue(error.getMessage().contains("engine stopped"), error.getMessage());

        assertArrayEquals(before, BRIDGE.classify(classifier, biopsy, CELLS));
        assertNotEquals(process.pid(), BRIDGE.process().orElseThrow().pid());
    }

    @Test
    void anUnreadableImageIsNamed() {
        var unplugged = biopsy.onRead(() -> {
            throw new IllegalStateException("drive unplugged");
        });
        var error = assertThrows(CervipathException.class, () -> BRIDGE.grade(classifier, unplugged, Progress.NONE));
        assertTrue(error.getMessage().contains("côlon & 50%.tif (drive unplugged)"), error.getMessage());
    }

    @Test
    void theEnginesRefusalIsPassedOn() {
        var error = assertThrows(
                CervipathException.class, () -> BRIDGE.open(folder.resolve("biopsy.geojson"), Progress.NONE));
        assertTrue(
                error.getMessage().startsWith("biopsy.geojson is not a whole QuPath pixel classifier"),
                error.getMessage());
    }

    @Test
    void aProgramThatIsNotTheEngineIsReportedInItsOwnWords() {
        var java = Path.of(ProcessHandle.current().info().command().orElseThrow());
        try (var wrong = new Bridge(() -> java)) {
            var error = assertThrows(CervipathException.class, () -> wrong.open(classifier.file(), Progress.NONE));
            assertTrue(error.getMessage().contains("Unrecognized option: -I"), error.getMessage());
        }
    }
}
