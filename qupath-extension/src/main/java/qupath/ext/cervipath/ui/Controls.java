package qupath.ext.cervipath.ui;

import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import javafx.beans.binding.Bindings;
import javafx.beans.value.ObservableValue;
import javafx.geometry.Pos;
import javafx.scene.Node;
import javafx.scene.control.Button;
import javafx.scene.control.Hyperlink;
import javafx.scene.control.Label;
import javafx.scene.control.Labeled;
import javafx.scene.control.ListCell;
import javafx.scene.control.ListView;
import javafx.scene.control.MenuItem;
import javafx.scene.control.TitledPane;
import javafx.scene.control.Tooltip;
import javafx.scene.input.KeyCode;
import javafx.scene.layout.HBox;
import javafx.scene.layout.Priority;
import javafx.scene.layout.Region;
import javafx.scene.layout.VBox;
import javafx.scene.shape.Circle;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.gui.tools.ColorToolsFX;

/** The pane's building blocks. A control's text key is its ID too, and {@code KEY.help} is its tooltip. */
final class Controls {

    private Controls() {}

    static Button button(String key, Runnable action) {
        var button = named(new Button(), key);
        button.setOnAction(event -> action.run());
        return button;
    }

    static Hyperlink link(String key, Runnable action) {
        var link = named(new Hyperlink(), key);
        link.setOnAction(event -> {
            link.setVisited(false);
            action.run();
        });
        return link;
    }

    static MenuItem item(String text, Runnable action) {
        var item = new MenuItem(text);
        item.setOnAction(event -> action.run());
        return item;
    }

    static <T extends Labeled> T named(T control, String key) {
        control.setId(key.replace('.', '-'));
        control.setText(Text.of(key));
        control.setTooltip(tooltip(Text.of(key + ".help")));
        control.setMinWidth(Region.USE_PREF_SIZE);
        return control;
    }

    static Tooltip tooltip(String text) {
        var tooltip = new Tooltip(text);
        tooltip.setWrapText(true);
        tooltip.setMaxWidth(420);
        return tooltip;
    }

    static Label wrapped(String text, String style) {
        var label = new Label(text);
        label.setWrapText(true);
        label.setId(style);
        label.getStyleClass().add(style);
        return label;
    }

    static Circle dot(int color) {
        var dot = new Circle(5, ColorToolsFX.getCachedColor(color));
        dot.getStyleClass().add("dot");
        return dot;
    }

    static <T extends Region> T wide(T region) {
        region.setMaxWidth(Double.MAX_VALUE);
        HBox.setHgrow(region, Priority.ALWAYS);
        return region;
    }

    static HBox row(Node... children) {
        var row = new HBox(6, children);
        row.setAlignment(Pos.CENTER_LEFT);
        return row;
    }

    static VBox column(String style, Node... children) {
        var column = new VBox(6, children);
        column.getStyleClass().add(style);
        return column;
    }

    static TitledPane section(String key, Node... children) {
        var section = new TitledPane(Text.of(key), column("step", children));
        section.setId(key);
        section.setAnimated(false);
        return section;
    }

    /** A list that grows with its items up to a few rows, and acts on one that is clicked or reached by key. */
    static <T> ListView<T> list(String id, int mostRows, Function<T, Node> view, Consumer<T> onChoice) {
        var list = new ListView<T>();
        list.setId(id);
        list.setFixedCellSize(24);
        list.prefHeightProperty()
                .bind(Bindings.min(mostRows, Bindings.size(list.getItems()))
                        .multiply(24)
                        .add(4));
        list.setMinHeight(Region.USE_PREF_SIZE);
        list.setCellFactory(owner -> new ListCell<>() {
            @Override
            protected void updateItem(T item, boolean empty) {
                super.updateItem(item, empty);
                setPrefWidth(0);
                setGraphic(empty ? null : view.apply(item));
            }
        });
        Runnable choose = () ->
                Optional.ofNullable(list.getSelectionModel().getSelectedItem()).ifPresent(onChoice);
        list.setOnMouseClicked(event -> choose.run());
        list.setOnKeyReleased(event -> {
            if (event.getCode().isNavigationKey() || event.getCode() == KeyCode.ENTER) {
                choose.run();
            }
        });
        showWhen(list, Bindings.isNotEmpty(list.getItems()));
        return list;
    }

    /** One line of such a list. */
    static Node line(int color, String text, String aside) {
        var right = new Label(aside);
        right.setMinWidth(Region.USE_PREF_SIZE);
        return row(dot(color), wide(new Label(text)), right);
    }

    static void showWhen(Node node, ObservableValue<Boolean> condition) {
        node.visibleProperty().bind(condition);
        node.managedProperty().bind(condition);
    }
}
