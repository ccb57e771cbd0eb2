package qupath.ext.cervipath.ui;

import java.util.List;
import javafx.scene.Node;
import javafx.scene.control.Button;
import javafx.scene.control.Label;
import javafx.scene.control.ListView;
import javafx.scene.control.MenuButton;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.Finding;
import qupath.ext.cervipath.core.TissueClasses;
import qupath.lib.objects.classes.PathClass;

/** The open image's findings, worst first, and what can be done with one. */
final class FindingsList {

    private static final int DISMISSED_COLOR = 0xffc8c8c8;

    final VBox node;

    private final Session session;
    private final ListView<Finding> findings;
    private final Label explanation = Controls.wrapped("", "hint");
    private final Button dismiss = Controls.button("finding.dismiss", this::dismissOrRestore);

    FindingsList(Session session) {
        this.session = session;
        findings = Controls.list("findings", 5, FindingsList::line, finding -> session.jumpTo(finding.object()));
        var teach = Controls.named(new MenuButton(), "finding.teach");
        for (var tissue : TissueClasses.all()) {
            var item = Controls.item(tissue.getName(), () -> teach(tissue));
            item.setGraphic(Controls.dot(tissue.getColor()));
            teach.getItems().add(item);
        }
        var chosen = findings.getSelectionModel().selectedItemProperty();
        chosen.subscribe(finding -> dismiss.setText(
                Text.of(finding != null && finding.isDismissed() ? "finding.restore" : "finding.dismiss")));
        var actions = Controls.row(Controls.wide(dismiss), Controls.wide(teach));
        actions.disableProperty().bind(session.status.busy.or(chosen.isNull()));
        explanation.textProperty().bind(chosen.map(Finding::explanation).orElse(Text.of("finding.hint")));
        node = Controls.column("findings", findings, explanation, actions);
        Controls.showWhen(node, findings.visibleProperty());
        session.onRefresh(this::refresh);
    }

    private void dismissOrRestore() {
        var finding = findings.getSelectionModel().getSelectedItem();
        session.entry()
                .ifPresent(entry -> session.status.attempt(() -> {
                    var reviewer = session.api().reviewer(session.reviewer.get());
                    if (finding.isDismissed()) {
                        reviewer.restore(entry, finding);
                    } else {
                        reviewer.dismiss(entry, finding);
                    }
                }));
    }

    private void teach(PathClass tissue) {
        var finding = findings.getSelectionModel().getSelectedItem();
        var reviewer = session.reviewer.get();
        var training = TrainSection.training(session);
        session.entry()
                .ifPresent(entry -> session.run(api -> {
                    api.reviewer(reviewer).teach(entry, finding, tissue);
                    training.apply(api);
                    return Text.of(
                            "finding.taught", tissue, GradeSection.gradeImage(api, entry, session.classifier.get()));
                }));
    }

    private static Node line(Finding finding) {
        var text = Text.of(
                finding.isOfSelection() ? "finding.selection" : "finding",
                finding.number(),
                finding.grade(),
                finding.reason());
        var size = finding.involvement() > 0
                ? Text.of("finding.measured", 100 * finding.involvement(), finding.lengthUm() / 1000)
                : Text.of("finding.length", finding.lengthUm() / 1000);
        return finding.isDismissed()
                ? Controls.line(DISMISSED_COLOR, text, Text.of("finding.dismissed"))
                : Controls.line(finding.grade().color(), text, size);
    }

    private void refresh() {
        var chosen = findings.getSelectionModel().getSelectedItem();
        findings.getSelectionModel().clearSelection();
        findings.getItems().setAll(session.image().map(Finding::all).orElse(List.of()));
        if (chosen != null && findings.getItems().contains(chosen)) {
            findings.getSelectionModel().select(chosen);
        }
    }
}
