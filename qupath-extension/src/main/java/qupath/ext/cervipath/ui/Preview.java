package qupath.ext.cervipath.ui;

import java.util.Objects;
import javafx.application.Platform;
import javafx.scene.control.ToggleButton;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.grading.BridgeClassifier;
import qupath.lib.gui.viewer.QuPathViewer;
import qupath.lib.gui.viewer.overlays.PixelClassificationOverlay;

/** The live overlay of the chosen classifier. */
final class Preview {

    private static final int MOST_THREADS = 4;

    final ToggleButton toggle = Controls.named(new ToggleButton(), "preview");

    private final Session session;
    private PixelClassificationOverlay overlay;
    private String shown;

    Preview(Session session) {
        this.session = session;
        toggle.disableProperty().bind(session.classifier.isNull());
        toggle.setOnAction(event -> update());
        // Later, so that a list of classifiers that is being refilled has settled.
        session.classifier.subscribe((old, chosen) -> Platform.runLater(this::update));
        session.status.busy.subscribe((old, busy) -> Platform.runLater(this::update));
        session.qupath.projectProperty().subscribe((old, opened) -> turnOff());
    }

    private void update() {
        var wanted = toggle.isSelected() ? session.classifier.get() : null;
        if (session.status.busy.get() || Objects.equals(wanted, shown)) {
            return;
        }
        turnOff();
        if (wanted != null) {
            session.run(api -> {
                var classifier = api.pixelClassifier(wanted, error -> Platform.runLater(() -> fail(wanted, error)));
                Platform.runLater(() -> turnOn(wanted, classifier));
                return Text.of("preview.on", wanted);
            });
        }
    }

    private void turnOn(String name, BridgeClassifier classifier) {
        shown = name;
        toggle.setSelected(true);
        var options = session.qupath.getOverlayOptions();
        options.setShowPixelClassification(true);
        overlay = PixelClassificationOverlay.create(
                options, data -> classifier.supportsImage(data) ? classifier.serverFor(data) : null, null);
        overlay.setMaxThreads(Math.min(MOST_THREADS, Runtime.getRuntime().availableProcessors()));
        overlay.setOpacity(0.5);
        overlay.setLivePrediction(true);
        session.qupath.getAllViewers().forEach(viewer -> viewer.setCustomPixelLayerOverlay(overlay));
        session.qupath.getViewerManager().repaintAllViewers();
    }

    private void turnOff() {
        shown = null;
        toggle.setSelected(false);
        if (overlay != null) {
            overlay.stop();
            session.qupath.getAllViewers().stream()
                    .filter(viewer -> viewer.getCustomPixelLayerOverlay() == overlay)
                    .forEach(QuPathViewer::resetCustomPixelLayerOverlay);
            session.qupath.getViewerManager().repaintAllViewers();
            overlay = null;
        }
    }

    private void fail(String name, CervipathException error) {
        if (name.equals(shown)) {
            turnOff();
            // After the message that the preview is on, which may still be on its way.
            Platform.runLater(() -> session.status.say(error.getMessage(), true));
        }
    }
}
