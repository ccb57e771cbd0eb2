package qupath.ext.cervipath.ui;

import java.io.File;
import javafx.scene.control.Label;
import javafx.scene.control.TitledPane;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cells.CellResult;

/** Pap smears: find the cells, and go through the most suspicious. */
final class CellSection {

    final TitledPane node;

    private final Session session;
    private final ModelControls model;
    private final Label counts = Controls.wrapped("", "cell-counts");

    CellSection(Session session) {
        this.session = session;
        model = new ModelControls(session, "cells", "cervipath.cell.model", this::searchImage, this::searchProject);
        var disclaimer = Controls.wrapped(Text.of("disclaimer"), "hint");
        var results = Controls.column("results", counts, new CellGallery(session).node, disclaimer);
        Controls.showWhen(results, counts.textProperty().isNotEmpty());
        node = Controls.section("cells", model.node, results);
        node.setExpanded(!model.file.get().isEmpty());
        session.onRefresh(() -> counts.setText(
                session.image().flatMap(CellResult::of).map(CellResult::summary).orElse("")));
    }

    /** Asks for a detector first, if there is none. */
    void searchImage() {
        if (new File(model.file.get()).isFile() || model.choose()) {
            var file = model.file.get();
            session.entry()
                    .ifPresent(entry -> session.run(
                            api -> Text.of("cells.done", api.cells(file).detect(entry).slide())));
        }
    }

    private void searchProject() {
        var file = model.file.get();
        session.run(api -> Text.of("cells.project.done", api.cells(file).detectProject().size()));
    }
}
