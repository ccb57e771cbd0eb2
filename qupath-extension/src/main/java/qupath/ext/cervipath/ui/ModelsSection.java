package qupath.ext.cervipath.ui;

import java.io.File;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Hyperlink;
import javafx.scene.control.Label;
import javafx.scene.control.TitledPane;
import qupath.ext.cervipath.bridge.Classifier;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.teaching.Models;
import qupath.fx.dialogs.Dialogs;
import qupath.fx.dialogs.FileChoosers;

/** The project's tissue models: choose one, see what it knows, and bring models in and out. */
final class ModelsSection {

    private static final int MOST_SLIDES_NAMED = 40;

    final TitledPane node;

    private final Session session;
    private final ComboBox<String> names = Controls.choice("classifier", List.of(), name -> name);
    private final Label facts = Controls.wrapped("", "facts");
    private final Hyperlink back = Controls.link("models.back", this::goBack);
    private String described;
    private boolean isFilling;

    ModelsSection(Session session, ObservableValue<Boolean> isShowing) {
        this.session = session;
        names.setPromptText(Text.of("train.none"));
        names.valueProperty().subscribe((old, chosen) -> {
            if (!isFilling && chosen != null) {
                session.status.attempt(() -> session.api().models().choose(chosen));
            }
        });
        var forChosen = Controls.row(
                Controls.link("models.rename", this::rename),
                Controls.link("models.export", this::export),
                Controls.link("models.delete", this::delete));
        forChosen.disableProperty().bind(session.classifier.isNull());
        var links = Controls.row(Controls.link("models.import", this::importFile), forChosen);
        links.disableProperty().bind(session.status.busy.or(session.teaching.busy));
        back.setMnemonicParsing(false);
        back.managedProperty().bind(back.visibleProperty());
        node = Controls.section("models", Controls.row(names, new Preview(session).toggle), back, facts, links);
        session.onRefresh(() -> {
            if (isShowing.getValue()) {
                refresh();
            }
        });
    }

    private void goBack() {
        var models = session.api().models();
        session.status.attempt(() -> models.previous().ifPresent(name -> {
            models.choose(name);
            session.teaching.say(Text.of("teach.adopted", name), false);
        }));
    }

    private void importFile() {
        var kinds = FileChoosers.createExtensionFilter(Text.of("models.files"), ".onnx", ".json");
        var file = FileChoosers.promptForFile(Text.of("models.import.help"), kinds);
        if (file != null) {
            session.run(api -> Text.of("models.imported", api.importModel(file.getPath())));
        }
    }

    private void rename() {
        var name = session.classifier.get();
        var wanted = Dialogs.showInputDialog(Text.of("name"), Text.of("models.rename.help"), name);
        if (wanted != null && !wanted.equals(name)) {
            session.status.attempt(() -> session.api().models().rename(name, wanted));
        }
    }

    private void export() {
        var name = session.classifier.get();
        var ending = Models.isNetwork(name) ? ".onnx" : ".json";
        var kind = FileChoosers.createExtensionFilter(Text.of("models.files"), ending);
        var file = FileChoosers.promptToSaveFile(Text.of("models.export.help"), new File(name), kind);
        if (file != null) {
            session.status.attempt(() -> {
                session.api().models().export(name, file.getPath());
                session.status.say(Text.of("models.exported", name), false);
            });
        }
    }

    private void delete() {
        var name = session.classifier.get();
        var yes = new ButtonType(Text.of("models.delete.yes"), ButtonBar.ButtonData.OTHER);
        if (Controls.confirms(Text.of("models.delete.question", name), Controls.wrapped(Text.of("models.delete.help"), "label"), yes)) {
            session.status.attempt(() -> session.api().models().delete(name));
            session.refresh();
        }
    }

    private void refresh() {
        var all = session.project().isEmpty() ? List.<String>of() : session.api().models().names();
        var chosen = session.classifier.get();
        var previous = session.project().flatMap(opened -> session.api().models().previous());
        back.setVisible(previous.isPresent());
        back.setText(Text.of("models.back.to", previous.orElse("")));
        isFilling = true;
        if (!all.equals(names.getItems())) {
            names.getItems().setAll(all);
        }
        names.setValue(chosen);
        isFilling = false;
        var wanted = chosen == null || Engine.needsSetUp() ? null : chosen + session.api().models().dateOf(chosen);
        if (!Objects.equals(wanted, described)) {
            described = wanted;
            facts.setText("");
            if (wanted != null) {
                session.quietly(api -> api.describe(chosen), found -> {
                    if (wanted.equals(described)) {
                        show(found);
                    }
                });
            }
        }
    }

    private void show(Classifier.Facts found) {
        var slides = Objects.requireNonNullElse(found.trainingSlides(), List.<String>of());
        var held = found.heldOut();
        var accuracies = found.classes().stream()
                .filter(each -> each.heldOutAccuracy() != null)
                .map(each -> Text.of("train.accuracy", each.name(), 100 * each.heldOutAccuracy()))
                .collect(Collectors.joining(", "));
        var lines = Stream.of(
                found.cannotGrade(),
                found.trainingSlideCount() == null ? Text.of("models.unlisted") : Text.counted("models.slides", found.trainingSlideCount()),
                found.synthetic() ? Text.of("models.synthetic") : null,
                Text.of("models.point", 100 * found.operatingPoint()),
                held.highGrade() + held.benign() == 0
                        ? Text.of("models.untested")
                        : Text.of(
                                held.isRemembered() ? "models.remembered" : "models.held.out",
                                held.highGradeFlagged(),
                                held.highGrade(),
                                held.benignCleared(),
                                held.benign()),
                accuracies.isEmpty() ? null : Text.of("models.pixels", accuracies));
        facts.setText(lines.filter(Objects::nonNull).collect(Collectors.joining("\n")));
        var named = String.join(", ", slides.stream().limit(MOST_SLIDES_NAMED).toList());
        facts.setTooltip(slides.isEmpty() ? null : Controls.tooltip(slides.size() > MOST_SLIDES_NAMED ? named + ", …" : named));
    }
}
