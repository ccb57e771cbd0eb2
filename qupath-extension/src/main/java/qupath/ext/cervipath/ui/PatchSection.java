package qupath.ext.cervipath.ui;

import java.io.File;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.beans.property.StringProperty;
import javafx.scene.Node;
import javafx.scene.control.Label;
import javafx.scene.control.ListView;
import javafx.scene.control.TitledPane;
import javafx.scene.control.ToggleButton;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.PatchResult;
import qupath.ext.cervipath.core.PatchTiles;
import qupath.fx.dialogs.FileChoosers;
import qupath.lib.gui.prefs.PathPrefs;
import qupath.lib.objects.PathObject;

/** The HPV patch model: score images, see the heat map, and go through the most suspicious patches. */
final class PatchSection {

    final TitledPane node;

    private final Session session;
    private final StringProperty model = PathPrefs.createPersistentPreference("cervipath.patch.model", "");
    private final PatchOverlay overlay;
    private final ToggleButton heatMap = Controls.named(new ToggleButton(), "patches.overlay");
    private final Label scores = Controls.wrapped("", "patch-scores");
    private final ListView<PathObject> top = Controls.list("patch-findings", 5, PatchSection::line, this::goTo);

    PatchSection(Session session) {
        this.session = session;
        overlay = new PatchOverlay(session.qupath.getOverlayOptions());
        var name = Controls.wide(new Label());
        name.textProperty().bind(model.map(file -> file.isEmpty() ? Text.of("patches.none") : new File(file).getName()));
        var hint = Controls.wrapped(Text.of("patches.hint"), "hint");
        Controls.showWhen(hint, model.isEmpty());

        var image = Controls.wide(Controls.button("patches.image", this::scoreImage));
        image.disableProperty().bind(session.qupath.imageDataProperty().isNull());
        var scoring = Controls.row(image, Controls.wide(Controls.button("patches.project", this::scoreProject)));
        var explain = Controls.wide(Controls.button("patches.explain", this::explain));
        Stream.of(scoring, explain).forEach(part -> part.disableProperty().bind(session.status.busy.or(model.isEmpty())));
        heatMap.setSelected(true);
        heatMap.setOnAction(event -> repaint());
        var viewing = Controls.row(Controls.wide(heatMap), explain);
        Controls.showWhen(viewing, top.visibleProperty());
        Controls.showWhen(scores, scores.textProperty().isNotEmpty());

        node = Controls.section("patches", Controls.row(name, Controls.button("patches.choose", this::choose)), hint, scoring, scores, top, viewing);
        node.setExpanded(!model.get().isEmpty());
        session.onRefresh(this::refresh);
    }

    private void choose() {
        var file = FileChoosers.promptForFile(Text.of("patches.choose.help"), FileChoosers.createExtensionFilter(Text.of("patches.files"), ".onnx"));
        if (file != null) {
            model.set(file.getAbsolutePath());
        }
    }

    private void scoreImage() {
        var file = model.get();
        overlay.show(null, null);
        session.entry().ifPresent(entry -> session.run(api -> Text.of("patches.done", api.patches(file).score(entry).slide())));
    }

    private void scoreProject() {
        var file = model.get();
        overlay.show(null, null);
        session.run(api -> Text.of("patches.project.done", api.patches(file).scoreProject().size()));
    }

    private void goTo(PathObject tile) {
        session.image().ifPresent(data -> data.getHierarchy().getSelectionModel().setSelectedObject(tile));
        session.jumpTo(tile);
    }

    private void explain() {
        var data = session.qupath.getImageData();
        var selected = data.getHierarchy().getSelectionModel().getSelectedObject();
        var viewer = session.qupath.getViewer();
        boolean isChosen = selected != null && selected.hasROI();
        double x = isChosen ? selected.getROI().getCentroidX() : viewer.getCenterPixelX();
        double y = isChosen ? selected.getROI().getCentroidY() : viewer.getCenterPixelY();
        var file = model.get();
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

    private static Node line(PathObject tile) {
        int color = Objects.requireNonNullElse(tile.getColor(), 0xffffffff);
        return Controls.line(color, Text.of("patches.finding", PatchTiles.rank(tile)), Text.of("patches.probability", PatchTiles.probability(tile)));
    }

    private void refresh() {
        var tiles = session.image().map(PatchTiles::top).orElse(List.of());
        if (!tiles.equals(top.getItems())) {
            top.getItems().setAll(tiles);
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
