package qupath.ext.cervipath.ui;

import java.util.List;
import javafx.application.Platform;
import javafx.scene.control.Label;
import javafx.scene.control.TitledPane;
import javafx.scene.control.ToggleButton;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.patches.PatchResult;
import qupath.ext.cervipath.core.patches.PatchTiles;
import qupath.lib.objects.PathObject;

/** The HPV patch model: score images and see the heat map. The most suspicious patches join the findings. */
final class PatchSection {

    final TitledPane node;

    private final Session session;
    private final ModelControls model;
    private final PatchOverlay overlay;
    private final ToggleButton heatMap = Controls.named(new ToggleButton(), "patches.overlay");
    private final Label scores = Controls.wrapped("", "patch-scores");
    private List<PathObject> top = List.of();

    PatchSection(Session session) {
        this.session = session;
        overlay = new PatchOverlay(session.qupath.getOverlayOptions());
        model = new ModelControls(session, "patches", "cervipath.patch.model", this::scoreImage, this::scoreProject);
        var explain = Controls.wide(Controls.button("patches.explain", this::explain));
        explain.disableProperty().bind(model.cannotRun);
        heatMap.setSelected(true);
        heatMap.setOnAction(event -> repaint());
        var results = Controls.column("results", scores, Controls.row(Controls.wide(heatMap), explain));
        Controls.showWhen(results, scores.textProperty().isNotEmpty());
        node = Controls.section("patches", model.node, results);
        node.setExpanded(!model.file.get().isEmpty());
        session.onRefresh(this::refresh);
    }

    private void scoreImage() {
        var file = model.file.get();
        overlay.show(null, null);
        session.entry()
                .ifPresent(entry -> session.run(
                        api -> Text.of("patches.done", api.patches(file).score(entry).slide())));
    }

    private void scoreProject() {
        var file = model.file.get();
        overlay.show(null, null);
        session.run(api -> Text.of("patches.project.done", api.patches(file).scoreProject().size()));
    }

    private void explain() {
        var data = session.qupath.getImageData();
        var selected = data.getHierarchy().getSelectionModel().getSelectedObject();
        var viewer = session.qupath.getViewer();
        boolean isChosen = selected != null && selected.hasROI();
        double x = isChosen ? selected.getROI().getCentroidX() : viewer.getCenterPixelX();
        double y = isChosen ? selected.getROI().getCentroidY() : viewer.getCenterPixelY();
        var file = model.file.get();
        session.run(api -> {
            var activation = api.patches(file).activation(data, x, y);
            Platform.runLater(() -> {
                overlay.show(data, activation);
                heatMap.setSelected(true);
                session.qupath.getOverlayOptions().setShowPixelClassification(true);
                repaint();
            });
            return Text.of("patches.explained", activation.probability());
        });
    }

    private void refresh() {
        var tiles = session.image().map(PatchTiles::top).orElse(List.of());
        if (!tiles.equals(top)) {
            top = tiles;
            repaint();
        }
        scores.setText(session.image().flatMap(PatchResult::of).map(PatchResult::summary).orElse(""));
    }

    private void repaint() {
        for (var viewer : session.qupath.getAllViewers()) {
            viewer.getCustomOverlayLayers().remove(overlay);
            if (heatMap.isSelected()) {
                viewer.getCustomOverlayLayers().add(overlay);
            }
            viewer.repaint();
        }
    }
}
