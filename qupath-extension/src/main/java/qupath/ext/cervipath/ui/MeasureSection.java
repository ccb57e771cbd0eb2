package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import javafx.application.Platform;
import javafx.beans.binding.Bindings;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.Label;
import javafx.scene.control.ToggleButton;
import javafx.scene.layout.FlowPane;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.ext.cervipath.core.results.Result;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.results.TissueMap;
import qupath.lib.images.ImageData;
import qupath.lib.objects.classes.PathClass;

/** Measuring, which needs neither a model nor a project, and the open slide's tissue map. */
final class MeasureSection {

    final VBox node;

    private final Session session;
    private final ResultOverlay overlay;
    private final Runnable showReview;
    private final ToggleButton map = Controls.named(new ToggleButton(), "measure.map");
    private final FlowPane legend = new FlowPane(8, 0);
    private final Label hint = Controls.wrapped("", "hint");
    /** What Review would say, for an image that is in no project. */
    private final Label outcome = Controls.wrapped("", "measurement");
    private Object mapShows;

    MeasureSection(Session session, ResultOverlay overlay, ObservableValue<String> marginsText, Runnable showReview) {
        this.session = session;
        this.overlay = overlay;
        this.showReview = showReview;
        var qupath = session.qupath;
        var measure = Controls.wide(Controls.button("measure", this::measure));
        measure.disableProperty().bind(session.status.busy.or(qupath.imageDataProperty().isNull()));
        var all = Controls.button("measure.project", this::measureProject);
        all.disableProperty().bind(session.status.busy.or(qupath.projectProperty().isNull()));
        map.selectedProperty().subscribe(session::refresh);
        var margins = Controls.wrapped("", "margins");
        margins.textProperty().bind(marginsText);
        Controls.showWhen(legend, Bindings.isNotEmpty(legend.getChildren()));
        Controls.showWhen(hint, hint.textProperty().isNotEmpty());
        Controls.showWhen(outcome, outcome.textProperty().isNotEmpty());
        Controls.showWhen(margins, outcome.visibleProperty().and(margins.textProperty().isNotEmpty()));
        node = Controls.column("step", Controls.row(measure, all, map), legend, outcome, margins, hint);
        session.onRefresh(this::refresh);
        session.refresh();
    }

    /** The lines that say what a measurement found. */
    static List<String> describe(Result result) {
        var lines = new ArrayList<String>();
        if (!result.isGraded()) {
            lines.add(Text.of("measure.ungraded"));
        }
        lines.add(
                result.thicknessMedianUm() == null
                        ? Text.of("measure.no.thickness")
                        : Text.of(
                                "measure.thickness",
                                result.thicknessMedianUm(),
                                result.thicknessMinUm(),
                                result.thicknessMaxUm(),
                                result.assessedLengthUm() / 1000));
        lines.add(Text.of("measure.epithelia", presence(result.squamousPresent()), presence(result.endocervixPresent())));
        return lines;
    }

    private static String presence(Boolean isPresent) {
        return Text.of(Boolean.TRUE.equals(isPresent) ? "measure.present" : "measure.absent");
    }

    private void measure() {
        var data = session.qupath.getImageData();
        var entry = session.entry().orElse(null);
        if (entry != null
                && SlideFolder.of(entry).isGradedOtherwise()
                && !Controls.confirms(
                        Text.of("measure.question", entry.getImageName()),
                        Controls.wrapped(Text.of("measure.question.details"), "label"),
                        new ButtonType(Text.of("measure"), ButtonBar.ButtonData.OK_DONE))) {
            return;
        }
        session.run(api -> {
            var result = entry == null ? api.measure(data) : api.measure(entry);
            Platform.runLater(() -> show(data));
            return result.toString();
        });
    }

    private void show(ImageData<BufferedImage> data) {
        if (data == session.qupath.getImageData()) {
            map.setSelected(true);
            overlay.hidden.set(false);
            session.entry().ifPresent(entry -> showReview.run());
        }
    }

    private void measureProject() {
        session.run(api -> {
            var batch = api.measureProject();
            batch.check();
            return batch.results().isEmpty() ? "" : Text.of("measure.project.done", batch.results().size(), batch.counts());
        });
    }

    private void refresh() {
        var folder = session.entry().map(SlideFolder::of).filter(SlideFolder::hasMap).orElse(null);
        var lone = session.entry().isPresent() ? null : session.image().flatMap(Run::unstored).orElse(null);
        boolean isNew = folder == null && lone == null && session.classifier.get() == null;
        outcome.setText(lone == null ? "" : ReviewView.describe(lone.result()));
        hint.setText(
                isNew
                        ? Text.of(session.image().isPresent() ? "measure.start" : "measure.no.image")
                        : lone == null ? "" : Text.of("measure.unstored"));
        map.setDisable(folder == null && lone == null);
        if (map.isDisable() || !map.isSelected()) {
            showMap(null, null);
        } else if (folder == null) {
            showMap(lone, () -> TissueMap.of(lone));
        } else {
            showMap(List.of(session.qupath.getImageData(), folder.resultVersion()), () -> TissueMap.of(folder));
        }
    }

    /** The source is null for none. */
    private void showMap(Object source, Supplier<TissueMap> read) {
        if (Objects.equals(source, mapShows)) {
            return;
        }
        mapShows = source;
        overlay.showMap(null, null);
        legend.getChildren().clear();
        if (source != null) {
            var data = session.qupath.getImageData();
            session.quietly(api -> read.get(), tissue -> {
                if (source.equals(mapShows)) {
                    overlay.showMap(data, tissue);
                    legend.getChildren().setAll(tissue.classes().stream().map(MeasureSection::key).toList());
                }
            });
        }
    }

    private static Label key(PathClass tissue) {
        var key = new Label(tissue.getName(), Controls.dot(TissueClasses.mapColor(tissue)));
        key.getStyleClass().add("hint");
        return key;
    }
}
