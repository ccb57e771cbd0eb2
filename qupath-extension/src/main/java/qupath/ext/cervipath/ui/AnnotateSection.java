package qupath.ext.cervipath.ui;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.beans.value.ObservableValue;
import javafx.geometry.HPos;
import javafx.scene.Node;
import javafx.scene.control.Label;
import javafx.scene.control.ListView;
import javafx.scene.control.TitledPane;
import javafx.scene.control.ToggleButton;
import javafx.scene.layout.ColumnConstraints;
import javafx.scene.layout.GridPane;
import javafx.scene.layout.Priority;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.images.PaintedAreas;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.ext.cervipath.core.results.ResultObjects;
import qupath.lib.gui.viewer.tools.PathTools;
import qupath.lib.objects.PathObject;
import qupath.lib.objects.classes.PathClass;

/** Pick a class, paint it, and see how much of each there is. */
final class AnnotateSection {

    final TitledPane node;

    private final Session session;
    private final ListView<PathObject> uncertain;
    private final Map<PathClass, Label> here = new HashMap<>();
    private final Map<PathClass, Label> inProject = new HashMap<>();
    private final PaintedAreas areas = new PaintedAreas();
    private final ExecutorService counter = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("cervipath-areas").daemon().factory());

    AnnotateSection(Session session, ObservableValue<Boolean> isShowing) {
        this.session = session;
        uncertain = Controls.list(
                "uncertain",
                3,
                region -> Controls.line(region.getPathClass().getColor(), ResultObjects.question(region), ""),
                session::jumpTo);
        var next = Controls.wrapped(Text.of("annotate.next"), "hint");
        Controls.showWhen(next, uncertain.visibleProperty());
        node = Controls.section(
                "annotate", Controls.wrapped(Text.of("annotate.hint"), "hint"), classTable(), next, uncertain);
        // Counting reads every saved image once.
        session.onRefresh(() -> {
            if (isShowing.getValue()) {
                refresh();
            }
        });
    }

    private GridPane classTable() {
        var table = new GridPane(10, 1);
        var names = new ColumnConstraints();
        names.setHgrow(Priority.ALWAYS);
        var numbers = new ColumnConstraints();
        numbers.setHalignment(HPos.RIGHT);
        table.getColumnConstraints().addAll(names, numbers, numbers);
        table.addRow(
                0,
                Stream.of("annotate.unit", "annotate.here", "annotate.project")
                        .map(key -> Controls.wrapped(Text.of(key), "hint"))
                        .toArray(Node[]::new));
        for (var tissue : TissueClasses.all()) {
            var brush = Controls.wide(session.pen.button(new ToggleButton(tissue.getName()), tissue, PathTools.BRUSH));
            here.put(tissue, new Label());
            inProject.put(tissue, new Label());
            table.addRow(table.getRowCount(), brush, here.get(tissue), inProject.get(tissue));
        }
        return table;
    }

    private void refresh() {
        var regions = session.image().map(ResultObjects::uncertain).orElse(List.of());
        if (!regions.equals(uncertain.getItems())) {
            uncertain.getItems().setAll(regions);
        }
        node.setText(regions.isEmpty() ? Text.of("annotate") : Text.of("annotate.suggesting", regions.size()));
        show(here, session.image().map(PaintedAreas::in).orElse(Map.of()));
        if (session.project().isPresent()) {
            var images = session.api().images();
            CompletableFuture.supplyAsync(() -> areas.in(images), counter)
                    .thenAcceptAsync(total -> show(inProject, total), Platform::runLater);
        }
    }

    private static void show(Map<PathClass, Label> labels, Map<PathClass, Double> areas) {
        labels.forEach((tissue, label) ->
                label.setText(areas.containsKey(tissue) ? Text.of("annotate.area", areas.get(tissue)) : "–"));
    }
}
