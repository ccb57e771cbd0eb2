package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.Label;
import javafx.scene.control.ToggleButton;
import javafx.scene.layout.FlowPane;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.results.Run;
import qupath.ext.cervipath.core.results.SlideFolder;
import qupath.ext.cervipath.core.review.Log;
import qupath.ext.cervipath.core.review.Mark;
import qupath.ext.cervipath.core.review.Marks;
import qupath.lib.gui.viewer.tools.PathTools;
import qupath.lib.projects.ProjectImageEntry;

/** Drawing an excision's margins and any missed lesion, and how far a lesion lies from each margin. */
final class MarginsSection {

    final VBox node;

    private final Session session;
    private final ResultOverlay overlay;
    private final Label measured = Controls.wrapped("", "margins");
    private Object measuredFor;

    MarginsSection(Session session, ResultOverlay overlay) {
        this.session = session;
        this.overlay = overlay;
        var lesion = Controls.named(new ToggleButton(), "lesion.add");
        var pens = new FlowPane(4, 4, session.pen.button(lesion, Drawn.MISSED_HSIL, PathTools.BRUSH));
        for (var margin : Drawn.MARGINS) {
            var key = "margin." + margin.getName().split(" ")[0].toLowerCase(Locale.ROOT);
            pens.getChildren().add(session.pen.button(Controls.named(new ToggleButton(), key), margin, PathTools.POLYLINE));
        }
        Controls.showWhen(measured, measured.textProperty().isNotEmpty());
        node = Controls.column("drawing", pens, measured);
        session.onRefresh(this::refresh);
    }

    ObservableValue<String> text() {
        return measured.textProperty();
    }

    private void refresh() {
        var drawn = session.image().map(Drawn::on).orElse(List.of());
        var entry = session.entry().orElse(null);
        var lone = session.image().flatMap(Run::unstored).orElse(null);
        if (entry == null && lone == null || drawn.isEmpty() || Engine.needsSetUp()) {
            measuredFor = null;
            show(List.of());
            return;
        }
        var data = session.qupath.getImageData();
        var shapes = drawn.stream().map(each -> Arrays.asList(each.getROI(), each.getPathClass())).collect(Collectors.toSet());
        var state = List.of(entry == null ? lone : stateOf(entry), shapes);
        if (!state.equals(measuredFor)) {
            measuredFor = state;
            // Until the answer comes, an earlier one must not pass for it.
            overlay.show(List.of());
            measured.setText(Text.of("margin.measuring"));
            session.quietly(api -> entry == null ? CaseDetail.margins(lone, data, api.progress()) : api.margins(entry), margins -> {
                if (state.equals(measuredFor)) {
                    show(margins);
                }
            });
        }
    }

    private Object stateOf(ProjectImageEntry<BufferedImage> entry) {
        var folder = SlideFolder.of(entry);
        var marks = Marks.known(folder).orElse(Marks.NONE).byNumber().entrySet().stream()
                .filter(each -> each.getValue().action() != Mark.Action.SEEN)
                .toList();
        return List.of(entry, session.openCase(), folder.resultVersion(), marks, Log.of(entry).events("kind", "sign_out").size());
    }

    private void show(List<CaseDetail.Margin> margins) {
        overlay.show(margins);
        measured.setText(margins.stream().map(MarginsSection::words).collect(Collectors.joining("\n")));
    }

    private static String words(CaseDetail.Margin margin) {
        var distance = margin.distanceUm() == null ? "" : Text.of("margin.distance", margin.distanceUm() / 1000);
        return Text.of("margin." + margin.status().replace(' ', '.'), Text.of("margin." + margin.margin()), distance);
    }
}
